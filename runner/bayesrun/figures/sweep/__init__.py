"""Describes the figures that compare the runs of a sweep."""
