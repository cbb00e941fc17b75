"""The benchmark on real tasks, and the figures that the docs take from it."""

import pandas as pd
import pytest

from experiments.benchmark import models, noises, report, whole_messages
from experiments.benchmark.__main__ import main
from experiments.common import publish
from experiments.paper import robust_report, worst_case
from experiments.speed import report as speed_report

CASE_TABLES = {
    "thresholds": "thresholds",
    "defaults": "thresholds",
    "control": "control",
    "negation": "whole-messages",
    "few_labels": "labelling",
    "suspects": "labelling",
}


def shown(page, name):
    text = (publish.ROOT / page).read_text(encoding="utf-8")
    return text.partition(f"<!-- {name} -->")[2].partition(f"<!-- /{name} -->")[0].strip()


def test_the_docs_show_the_committed_results():
    speed = pd.read_csv(publish.RESULTS / "speed.csv")
    blocks = report.blocks() | {("README.md", "speed"): speed_report.headline(speed)}
    blocks |= {
        ("docs/results/models.md", name): text for name, text in robust_report.blocks().items()
    }
    blocks |= {(speed_report.PAGE, name): text for name, text in speed_report.blocks(speed).items()}
    hardening = worst_case.blocks(report.read("worst_case"))
    blocks |= {("docs/results/hardening.md", name): text for name, text in hardening.items()}
    blocks |= whole_messages.blocks(report.read("whole_messages"))
    for name, page in CASE_TABLES.items():
        blocks[f"docs/results/{page}.md", name] = publish.ranges_table(report.read(name))
    for (page, name), markdown in blocks.items():
        assert shown(page, name) == markdown.strip(), (page, name)


def test_the_committed_results_are_those_of_the_plan():
    results = report.read("real_tasks")
    planned = {entry for part in ("ours", "ablation", "peers") for entry in models.plan(part)}
    assert set(zip(results.task, results.model, results.seed, strict=True)) == planned


def test_two_edits_spares_short_words_and_repeats_exactly():
    texts = ["it is a remarkable achievement"] * 2
    noisy = [noises.noisy("two_edits", texts, draw) for draw in (*range(8), 0)]
    assert noisy[0] == noisy[-1] and len({text for text, _ in noisy}) > 3
    assert all(text.startswith("it is a ") for text, _ in noisy)


@pytest.mark.slow
def test_a_quick_run_scores_us_and_a_peer_and_resumes(corpora, tmp_path, capsys):
    flags = ["--quick", f"--output_dir={tmp_path}"]
    main(flags)
    results = pd.read_csv(tmp_path / "real_tasks.csv")
    assert set(results.model) == {"Default", "TF-IDF"} and {"clean", "human"} <= set(results.noise)
    capsys.readouterr()
    main(flags)
    assert "Running" not in capsys.readouterr().out
