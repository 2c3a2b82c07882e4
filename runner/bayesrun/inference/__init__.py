"""From a model and its data to a Solution. Start at solve.py.

core/        the Grid of hypotheses, the Posterior on it, and a Marginal with its intervals
terms/       the prior and the likelihood, evaluated on any grid
summaries/   what is reported of each axis and derived quantity
prediction/  the Predictive distribution of the next observation
auto/        choosing the grid, for `stop: auto` and `points: auto`
checks/      whether the grid or the prior decided the answer
sequential/  row by row: the trace, simulated histories and their scores
"""
