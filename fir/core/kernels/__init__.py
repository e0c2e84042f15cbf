"""The Numba kernels of the mask search and the permutation tests.

Python allocates the buffers and kernels fill them. Loops run over slices from 0 with unsigned
indices: only then does Numba omit its negative-index check, which would halve their speed.
"""
