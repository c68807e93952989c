"""Plan a sweep, and turn each spec into a stored record. Nothing here prints or exits."""
