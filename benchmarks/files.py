"""Each format of data file, through Python and through the command line."""

import json

import numpy as np
import openpyxl
import pandas as pd

import bayesrun
from benchmarks.measure import BAYESRUN, duration, header, row


def _workbook(frame, path):
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for cells in [list(frame), *frame.to_numpy().tolist()]:
        sheet.append(cells)
    book.save(path)


def _as_dates(frame):
    """Two columns of moments, nearly all distinct, that are x hours apart."""
    joined = pd.date_range("2020-01-01", periods=len(frame), freq="17s")
    stay = pd.to_timedelta((3600 * frame["x"]).round().to_numpy(), unit="s")
    return pd.DataFrame({"joined": joined, "left": joined + stay})


WRITERS = {
    "clean.csv": lambda frame, path: frame.to_csv(path, index=False),
    "european.csv": lambda frame, path: frame.to_csv(
        path, index=False, sep=";", decimal=",", encoding="cp1252"
    ),
    "utf-16.tsv": lambda frame, path: frame.to_csv(path, index=False, sep="\t", encoding="utf-16"),
    "list.txt": lambda frame, path: frame["x"].to_csv(path, index=False, header=False),
    "table.parquet": lambda frame, path: frame.to_parquet(path),
    "book.xlsx": _workbook,
    "marks.csv": lambda frame, path: frame.assign(x=frame["x"].map("{} kg".format)).to_csv(
        path, index=False
    ),
    "iso-dates.csv": lambda frame, path: _as_dates(frame).to_csv(path, index=False),
    "day-first.csv": lambda frame, path: _as_dates(frame).to_csv(
        path, index=False, date_format="%d/%m/%Y %H:%M:%S"
    ),
    "dates.parquet": lambda frame, path: _as_dates(frame).to_parquet(path),
}
WITH_DATES = ("iso-dates.csv", "day-first.csv", "dates.parquet")
SLOW = ("book.xlsx", "iso-dates.csv", "day-first.csv")


def run(bench):
    rng = np.random.default_rng(bench.seed)
    header("File", "Rows", "Load and infer", "Whole command", "Peak MB")
    for name, write in WRITERS.items():
        for rows in (10**5, 10**6) if name in SLOW else (10**6, 10**7):
            frame = pd.DataFrame(
                {"site": rng.choice(["Nord", "Süd"], rows), "x": rng.normal(5, 1, rows).round(2)}
            )
            write(frame, path := bench.folder / name)
            observed = "hours(left - joined)" if name in WITH_DATES else "x"
            marks = ["kg"] if name == "marks.csv" else []
            experiment = {
                "space": {"mean": {"start": 4.9, "stop": 5.1, "points": 4001}},
                "likelihood": {"kind": "normal", "sd": 1, "observed": observed},
                "observations": {"file": str(path), "marks": marks},
            }

            def load(path=path, experiment=experiment):
                path.touch()  # Or the file would be read only once.
                return bayesrun.infer(experiment | {"checks": False}).to_dict()

            seconds, result = bench.call(load)
            np.testing.assert_allclose(
                result["posterior"]["mean"]["mean"], frame["x"].mean(), rtol=1e-9
            )
            (bench.folder / "study.yaml").write_text(json.dumps(experiment))
            timing = bench.once(BAYESRUN, "study.yaml")
            row(
                name,
                f"{rows:,}",
                duration(seconds),
                duration(timing.seconds),
                f"{timing.megabytes:.0f}",
            )
