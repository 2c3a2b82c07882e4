"""Predictions: predictive.py is the distribution, and next_row.py builds it under each rule."""
