"""Kernels measured through IBM Runtime's sampler, on hardware or on a fake device."""

try:
    import qiskit_ibm_runtime  # noqa: F401
except ModuleNotFoundError:
    raise ImportError('IBM backends need the ibm extra: pip install ".[ibm]"') from None
