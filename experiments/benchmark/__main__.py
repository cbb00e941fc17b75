"""Our models beside their peers on real tasks, on clean text and under noise.

    python -m experiments.benchmark

It resumes from real_tasks.csv, and keeps our models in runs/real_tasks. It then times the headline
task, for which the machine should be idle, and writes docs/results/benchmark.md. The peers come
from experiments/requirements.txt, and the unlabelled reviews from NLTK's corpora in NLTK_DATA.
"""

import argparse
import functools
from collections.abc import Sequence

from experiments.benchmark import report, timing
from experiments.benchmark.models import DEFAULT, PARTS, measure, plan
from experiments.common import datasets, resumable
from robust_repr import runtime


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--tasks", nargs="+", choices=datasets.TITLES, default=datasets.TITLES)
    options = resumable.parse(parser, argv)
    runtime.configure(options.threads)
    entries = [entry for part in PARTS[:3] if part in options.parts for entry in plan(part)]
    if options.quick:
        entries = [("sst-100", DEFAULT, 0), ("sst-100", "TF-IDF", 0)]
    for task, model, seed in entries:
        if task in options.tasks:
            run = functools.partial(measure, task, model, seed, options.quick)
            key = {"task": task, "model": model, "seed": seed}
            resumable.once(options.output_dir / "real_tasks.csv", key, run)
    if options.quick:
        return

    if "timing" in options.parts:
        timing.run(options.output_dir / "real_timing.csv")
    if "report" in options.parts:
        report.write()


if __name__ == "__main__":
    main()
