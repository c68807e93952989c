"""What a run is: its typed settings, what its components declare, and its identity."""
