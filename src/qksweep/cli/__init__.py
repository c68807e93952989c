"""The two commands: Hydra and argv in, text out."""
