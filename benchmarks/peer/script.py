"""What a careful user writes without bayesrun: Hydra, empiricaldist, one figure and one batch.

It does less than bayesrun: no checks, no predictions for the locomotives, and no comparison.
"""

import time
from pathlib import Path

import hydra
import numpy as np
from empiricaldist import Pmf
from hydra.core.hydra_config import HydraConfig
from matplotlib.figure import Figure
from mlflow import MlflowClient
from mlflow.entities import Metric, Param

LIME = np.linspace(0, 1, 5)


def count_locomotives(config):
    sizes = np.arange(1.0, config.largest + 1)
    belief = Pmf(sizes**-config.exponent, sizes)
    belief.normalize()
    means = [belief.mean()]
    for serial in config.serials:
        belief *= (sizes >= serial) / sizes
        belief.normalize()
        means.append(belief.mean())
    return belief, {"mean": means}, [{"posterior": belief}, {"mean": means}]


def guess_the_bag(config):
    # The stream that bayesrun gives its first history, so that the two answers can be compared.
    is_lime = np.random.default_rng([config.seed, 0]).random(config.draws) >= 1 - LIME[config.bag]
    belief, fit = Pmf([0.1, 0.2, 0.4, 0.2, 0.1]), Pmf(np.full(5, 0.2))
    states = [(belief.ps.copy(), fit.ps.argmax())]
    for lime in is_lime:
        chances = LIME if lime else 1 - LIME
        belief *= chances
        fit *= chances
        belief.normalize()
        fit.normalize()
        states.append((belief.ps.copy(), fit.ps.argmax()))
    beliefs, likeliest = map(np.array, zip(*states, strict=True))
    bags = {f"h{number}": column for number, column in enumerate(beliefs.T, 1)}
    rules = {"bayes": beliefs @ LIME, "map": LIME[beliefs.argmax(1)], "ml": LIME[likeliest]}
    return belief, bags | rules, [bags, rules]


@hydra.main(version_base="1.3", config_path=".", config_name="config")
def main(config):
    solve = count_locomotives if config.problem == "locomotive" else guess_the_bag
    belief, series, panels = solve(config)

    files = Path(HydraConfig.get().runtime.output_dir, "files")
    files.mkdir(exist_ok=True)
    belief.to_csv(files / "posterior.csv")
    figure = Figure((10, 4), layout="constrained")
    for axes, lines in zip(figure.subplots(ncols=2), panels, strict=True):
        for label, line in lines.items():
            axes.plot(line, label=label)
        axes.set(xlabel="x", ylabel=", ".join(lines))
        if len(lines) > 1:
            axes.legend()
    figure.savefig(files / "figure.png")

    client = MlflowClient(f"sqlite:///{Path('peer/mlflow.db').absolute()}")
    if existing := client.get_experiment_by_name(config.problem):
        experiment = existing.experiment_id
    else:
        experiment = client.create_experiment(
            config.problem, str(Path("peer/artifacts").absolute())
        )
    run, stamp = client.create_run(experiment).info.run_id, int(time.time() * 1000)
    interval = dict(zip(("low", "high"), belief.credible_interval(0.9), strict=True))
    summary = {"answer": belief.mean(), "sd": belief.std()} | interval
    points = [
        (name, value, step) for name, values in series.items() for step, value in enumerate(values)
    ]
    points += [(name, value, 0) for name, value in summary.items()]
    client.log_batch(
        run,
        metrics=[Metric(name, float(value), stamp, step) for name, value, step in points],
        params=[Param(name, str(value)) for name, value in config.items()],
    )
    client.log_artifacts(run, str(files))
    client.set_terminated(run)


if __name__ == "__main__":
    main()
