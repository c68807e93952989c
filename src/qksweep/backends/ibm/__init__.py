"""Kernels measured through IBM Runtime's sampler, on hardware or on a fake device."""
