"""The names that MLflow does not promise to keep: where we use them, and that they still work."""

import re
from pathlib import Path

from alembic import command

import bayesrun
from bayesrun.tracking import schema

PUBLIC = {"mlflow", "mlflow.entities", "mlflow.exceptions"}


def test_one_file_imports_mlflows_private_modules():
    importers = {
        path
        for path in Path(bayesrun.__file__).parent.rglob("*.py")
        if set(re.findall(r"(?:from|import) (mlflow[\w.]*)", path.read_text("utf-8"))) - PUBLIC
    }
    assert importers == {Path(schema.__file__)}


def test_the_private_names_still_create_date_and_upgrade_a_store(tmp_path):
    uri = f"sqlite:///{tmp_path / 'mlflow.db'}"
    schema.create(uri, tmp_path.as_uri())
    schema.require_current(uri)
    command.downgrade(schema.utils._get_alembic_config(uri), "-1")
    assert schema.is_outdated(uri)
    schema.upgrade(uri)
    assert not schema.is_outdated(uri)
    schema.require_current(uri)
