"""The inner loops and the product on an NVIDIA card. Only `accelerator` imports this, on demand."""
