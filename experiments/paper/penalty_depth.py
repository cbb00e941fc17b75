"""Does Equation 1 help at h, or at the word vectors? The CNN and the BiLSTM on binary SST.

For each model and depth, seed 0 tries each λ, and the best mean validation accuracy over clean,
masked and misspelt text picks one. Three seeds are then paired with the same seeds at λ = 0.
Runs that penalty_depth.csv already holds are not repeated.
"""

import argparse
import functools
from collections.abc import Sequence

import pandas as pd

from experiments.common import publish, resumable
from robust_repr import audit, runtime
from robust_repr.data.examples import Examples, Split
from robust_repr.evaluation.experiment import vectors_for
from robust_repr.evaluation.statistics import estimate, paired_difference, select
from robust_repr.inference.predictor import Predictor
from robust_repr.settings import Settings
from robust_repr.vectors import Vectors

MODELS = {"cnn": {}, "bilstm": {"filters": 64, "epochs": 4}}
LAYERS = ("h", "embedding")
LAMBDAS = (0.01, 0.1, 1.0)
SEEDS = (0, 1, 2)
ALPHA = 0.3
ATTACKED = 500  # The first test sentences; each costs about 80 queries.
CONDITIONS = {"clean": "Clean", "mask": "Masked", "typo": "Typos", "worst_typo": "Worst typo"}
QUICK = {"vectors": "none", "dimension": 4, "filters": 2, "epochs": 1}


def under_noise(predictor: Predictor, examples: Examples, seed: int) -> pd.DataFrame:
    noises = {"noises": ["mask", "typo"], "alphas": [ALPHA], "attacks": []}
    table = audit(predictor, examples.texts, examples.labels, seed=seed, **noises).table
    return table[["noise", "accuracy"]]


def measure(split: Split, settings: Settings, vectors: Vectors | None) -> pd.DataFrame:
    from robust_repr.fitting.fit import fit_predictor

    fitted = fit_predictor(split.train, split.validation, settings, vectors)
    predictor, test, seed = fitted.predictor, split.test, settings.seed
    attack = {"noises": [], "attacks": ["worst_typo"], "edits": [1], "seed": seed}
    attacked = audit(predictor, test.texts[:ATTACKED], test.labels[:ATTACKED], **attack).table
    attacked = select(attacked, {"noise": "worst_typo"})[["noise", "accuracy"]]
    return pd.concat([under_noise(predictor, test, seed), attacked]).assign(
        validation_score=under_noise(predictor, split.validation, seed)["accuracy"].mean(),
        best_epoch=fitted.best_epoch,
    )


def cells(rows: pd.DataFrame, baseline: pd.DataFrame | None = None) -> dict[str, str]:
    """Format the accuracy, or the paired gain over `baseline`, ± half its 95% interval."""
    place = {"dataset": "sst", "test_dataset": "sst", "fold": 0, "alpha": ALPHA}
    result = {}
    for noise, title in CONDITIONS.items():
        chosen = select(rows, {"noise": noise})
        if baseline is None:
            mean = estimate(chosen["accuracy"])
            result[title] = f"{mean.mean:.1f} ± {mean.margin():.1f}"
        else:
            gain = paired_difference(chosen.assign(**place), baseline.assign(**place))
            text = f"{gain.mean:+.1f} ± {gain.margin():.1f}"
            result[title] = f"**{text}**" if abs(gain.mean) > gain.margin() else text
    return result


def main(argv: Sequence[str] | None = None) -> None:
    options = resumable.parse(argparse.ArgumentParser(description=__doc__), argv)
    runtime.configure(options.threads)
    split, small = resumable.sst(options.quick), QUICK if options.quick else {}
    vectors = functools.cache(lambda: vectors_for([split], Settings(**small)))
    models, layers, lambdas, seeds = (
        (["cnn"], LAYERS[1:], LAMBDAS[1:], SEEDS[:1])
        if options.quick
        else (list(MODELS), LAYERS, LAMBDAS, SEEDS)
    )

    def run(model: str, layer: str, lambda_: float, seed: int) -> pd.DataFrame:
        key = {"model": model, "penalty_layer": layer, "seed": seed}
        settings = Settings(**key, lambda_=lambda_, **{**MODELS[model], **small})
        return resumable.once(
            options.output_dir / "penalty_depth.csv",
            {**key, "lambda": lambda_},
            lambda: measure(split, settings, vectors()),
        )

    lines = []
    for model in models:
        baseline = pd.concat(run(model, "h", 0.0, seed) for seed in seeds)
        lines.append({"Model": model, "Penalty at": "none", "λ": "0", **cells(baseline)})
        for layer in layers:
            scores = {
                each: run(model, layer, each, 0)["validation_score"].mean() for each in lambdas
            }
            best = max(scores, key=scores.__getitem__)
            rows = pd.concat(run(model, layer, best, seed) for seed in seeds)
            setting = {"Model": model, "Penalty at": f"`{layer}`", "λ": f"{best:g}"}
            lines.append({**setting, **cells(rows, baseline)})
    table = publish.markdown_table(pd.DataFrame(lines))
    print(table)
    if not options.quick:
        publish.fill("docs/results/models.md", "penalty_depth", table)


if __name__ == "__main__":
    main()
