"""The result folder: the true record of a run, of which MLflow is a view."""
