"""One study as a zip file that others can check alone, with nothing private in it."""
