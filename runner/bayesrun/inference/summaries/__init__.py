"""What is reported of each axis and derived quantity. core/marginal.py computes intervals."""
