"""Compares the runs of a sweep: its table, verdict and report."""
