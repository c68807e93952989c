"""The Hydra entry point, the typed config, and one run from start to end."""
