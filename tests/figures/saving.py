"""Saves every figure that applies, and lets a failure be seen."""

from bayesrun import figures


def save_run_figures(solution, folder):
    for name in figures.RUN_FIGURES:
        figures.save_run_figure(solution, name, folder / f"{name}.png")


def save_sweep_figures(runs, folder):
    paths = [folder / f"{name}.png" for name in figures.SWEEP_FIGURES]
    for path in paths:
        path.unlink(missing_ok=True)
        figures.save_sweep_figure(runs, path.stem, path)
    return [path for path in paths if path.exists()]
