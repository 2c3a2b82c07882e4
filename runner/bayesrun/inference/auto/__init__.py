"""`stop: auto` and `points: auto`. Start at choose.py."""
