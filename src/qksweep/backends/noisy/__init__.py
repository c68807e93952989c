"""Kernels under the calibrated noise of one of IBM's devices, from density matrices."""
