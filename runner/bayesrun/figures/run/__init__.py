"""Describes the figures of one run, from its Solution."""
