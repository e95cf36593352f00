"""Engines run plans, and know no framework.

`choice` picks the CPU or the GPU (`cuda`). On the CPU, `simd` takes the layers in its scope, and `general` the rest.
"""
