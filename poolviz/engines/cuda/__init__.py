"""The GPU engine: CUDA kernels that CuPy compiles. Nothing here imports CuPy until it is asked to run."""
