"""From the files in `conf` and overrides to specs, for the command line and for Python."""
