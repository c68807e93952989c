"""Records, their provenance, and the only code that talks to MLflow."""
