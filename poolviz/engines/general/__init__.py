"""The general Numba kernels, which run any plan."""
