"""NumPy code that needs no compile, and gives the very bits that the compiled kernels give."""
