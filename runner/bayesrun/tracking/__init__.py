"""MLflow as a view of the result folders. The only layer that imports it, and only late."""
