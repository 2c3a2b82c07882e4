"""MLflow as a view of the result folders. The only layer that imports it, and only late."""

import os

# MLflow's telemetry starts when it is imported, so this must come before any module here.
os.environ.update(
    MLFLOW_DISABLE_TELEMETRY="true",
    MLFLOW_MODEL_CATALOG_URI="",
    MLFLOW_DISABLE_AGENT_HINT="1",
    MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT="true",
)
