"""Audits the baseline, the robust recipe and the peers on SST's test part, under every noise.

It trains on the vectors of --vectors and on the default ones, with 3 seeds each, and resumes.
The synonym noise needs WordNet in NLTK_DATA, and the peers experiments/requirements.txt.
"""

import functools
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from experiments import grid, peers, resumable
from robust_repr import audit
from robust_repr._core import runtime
from robust_repr._core.settings import Settings
from robust_repr.data.examples import Split
from robust_repr.evaluation.experiment import run_experiment
from robust_repr.recipes import resolve_settings

AT_FULL_STRENGTH = ["inner_typo", "case", "lookalike", "invisible"]


def audited(model: Any, split: Split, seed: int, attack: bool) -> pd.DataFrame:
    check = functools.partial(audit, model, split.test.texts, split.test.labels, seed=seed)
    usual = check(alphas=[0.3], attacks=["worst_typo"] if attack else [], edits=[1]).table
    strongest = check(noises=AT_FULL_STRENGTH, alphas=[1.0], attacks=[]).table
    both = pd.concat([usual, strongest[strongest.noise != "clean"]])
    return both[["noise", "alpha", "accuracy", "drop"]]


def cnn(split: Split, settings: Settings) -> pd.DataFrame:
    model = run_experiment(split, settings, [("mask", 0.0)]).predictor
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder, "model.keras"))
        megabytes = path.stat().st_size / 1e6
    return audited(model, split, settings.seed, attack=True).assign(megabytes=megabytes)


def peer(name: str, split: Split, seed: int, quick: bool) -> pd.DataFrame:
    return audited(_tuned(name, quick), split, seed, attack=False)


@functools.cache
def _tuned(name: str, quick: bool) -> Any:
    """Trained once; each seed gives it other noise."""
    return peers.PEERS[name](resumable.sst(quick), quick=quick)


def main(argv: Sequence[str] | None = None) -> None:
    options = grid.options(__doc__, argv)
    runtime.configure(threads=1)
    split, path = resumable.sst(options.quick), options.output_dir / "robust_audit.csv"
    for seed in range(1 if options.quick else 3):
        for vectors in ["none"] if options.quick else ["minilm", options.vectors]:
            for recipe in ("paper", "robust"):
                sizes = grid.QUICK if options.quick else {"vectors": vectors}
                settings = resolve_settings(recipe, seed=seed, **sizes)
                key = {"model": recipe, "vectors": os.path.basename(vectors), "seed": seed}
                resumable.once(path, key, functools.partial(cnn, split, settings))
        for name in ["TF-IDF"] if options.quick else peers.PEERS:
            key = {"model": name, "vectors": "none", "seed": seed}
            resumable.once(path, key, functools.partial(peer, name, split, seed, options.quick))


if __name__ == "__main__":
    main()
