"""The log prior and log likelihood on any grid. target.py puts them together."""
