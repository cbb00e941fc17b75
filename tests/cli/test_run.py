import csv
import errno
import html
import itertools
import json
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from sklearn.metrics import f1_score

from robust_repr import TextClassifier
from robust_repr.data.corpora import SAMPLE
from robust_repr.data.trained_on import was_trained_on
from robust_repr.errors import InputError
from robust_repr.inference.model_file import load_predictor, save_predictor
from tests.checkpoints import reviews

TINY = [
    "--vectors=none",
    "--teacher=none",
    "--dimension=16",
    "--filters=8",
    "--epochs=2",
    "--learning_rate=0.02",
]


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_sample_run_writes_consistent_results_and_repeats_exactly(cli):
    for _ in range(2):
        status, out, _ = cli("run", *TINY, "--lambda=0.01", "--beta=0.3", "--noise=mask,gaussian")
        assert status == 0
    results = pd.read_csv("runs/sample-1/results.csv")
    wanted = "dataset test_dataset recipe vectors beta lambda seed fold noise alpha accuracy"
    assert set(wanted.split()) <= set(results)
    assert results.alpha.tolist() == [0, 0.1, 0.2, 0.3] * 2
    assert all(f"{accuracy:.1f}" in out for accuracy in results.accuracy)

    answers = pd.read_csv("runs/sample-1/predictions.csv")
    right = (answers.label == answers.prediction).groupby(
        [answers.noise, answers.alpha], sort=False
    )
    assert (100 * right.mean()).tolist() == pytest.approx(results.accuracy.tolist())
    assert results.confidence.nunique() == 7
    assert answers.equals(pd.read_csv("runs/sample-2/predictions.csv"))

    history = pd.read_csv("runs/sample-1/history.csv")
    assert results.validation_accuracy[0] == history.val_accuracy.max()
    with open("runs/sample-1/config.json") as file:
        config = json.load(file)
    assert (config["format_version"], config["settings"]["lambda_"]) == (1, 0.01)
    assert "tensorflow" in config["versions"]
    assert f"{results.accuracy[0]:.1f}" in Path("runs/sample-1/README.md").read_text()
    clean = answers[(answers.noise == "mask") & (answers.alpha == 0)]
    texts = pd.read_csv(SAMPLE).text[clean.row - 2]
    predicted = TextClassifier.load("runs/sample-1/model.keras").predict(texts)
    assert predicted.tolist() == clean.prediction.tolist()


@pytest.mark.slow
def test_a_run_folder_of_the_first_format_opens_and_a_new_one_keeps_its_fields(cli):
    old, new = Path(__file__).parents[1] / "releases/0.1.0/run", Path("new")
    answers = pd.read_csv(old / "predictions.csv")
    texts = pd.read_csv(SAMPLE).text[answers.row - 2]
    assert TextClassifier.load(old).predict(texts).tolist() == answers.prediction.tolist()

    assert cli("run", f"--data={SAMPLE}", "--output_dir=new", "--norefit", *TINY)[0] == 0
    removed = {"blend_typos"}  # The changelog has its upgrade step.
    for table in old.glob("*.csv"):
        assert set(pd.read_csv(table)) - removed <= set(pd.read_csv(new / table.name))
    before, after = (json.loads((folder / "config.json").read_text()) for folder in (old, new))
    assert before.keys() <= after.keys()
    assert before["settings"].keys() - removed <= after["settings"].keys()


def test_own_data_gets_scores_baselines_and_mistakes(cli, tmp_path):
    rows = pd.read_csv(SAMPLE)
    rows["text"] = "=" + rows.text
    rows["label"] = rows.label.map({"positive": "007", "negative": "\x1b[31mNA"})
    pd.concat([rows, rows[:60]]).to_csv("reviews.csv", index=False)
    status, out, err = cli("run", "--data=reviews.csv", "--output_dir=out", *TINY)
    assert status == 0
    assert "\x1b" not in out + err
    assert load_predictor("out/model.keras").settings.recipe == "robust"

    def read(name):
        return pd.read_csv(f"out/{name}.csv", dtype={"label": str, "prediction": str})

    assert len(out.splitlines()) <= 24 and max(map(len, out.splitlines())) <= 120
    assert out.splitlines()[-1].startswith("Next: ") and "--model=out" in out
    every_row = read("predictions").query("alpha == 0")
    clean = every_row.query("scored")
    assert len(clean) < len(every_row)  # Copies count once.
    scores = read("baselines").set_index("method")
    expected = 100 * f1_score(clean.label, clean.prediction, average="macro")
    assert scores.macro_f1["this model"] == pytest.approx(expected)
    assert read("results").accuracy[0] == pytest.approx(scores.accuracy["this model"])
    assert f"{scores.accuracy['this model']:.1f}" in out and "TF-IDF" in out
    assert scores.accuracy["majority class"] == pytest.approx(50, abs=10)
    assert scores.accuracy["TF-IDF, linear SVM"] > 70
    counts = pd.crosstab(clean.label, clean.prediction).reindex(columns=sorted(set(clean.label)))
    assert read("confusion").iloc[:, 1:].to_numpy().tolist() == counts.fillna(0).to_numpy().tolist()
    assert Path("out/misclassified.csv").read_bytes().startswith(b"\xef\xbb\xbfrow,")
    assert Path("out/test_part.csv").read_bytes().startswith(b"row,")
    with open("out/misclassified.csv", newline="", encoding="utf-8-sig") as file:
        mistakes = list(csv.DictReader(file))
    assert {int(m["row"]) for m in mistakes} == set(clean.row[clean.label != clean.prediction])
    assert mistakes and all(m["text"].startswith("'=") for m in mistakes)

    flags = ["--noise=mask", "--attack=none", "--output_dir=out"]
    assert cli("audit", "--model=out", "--data=out/test_part.csv", *flags)[0] == 0
    assert read("test_part").row.tolist() == clean.row.tolist()


@pytest.mark.slow
def test_the_test_part_scores_the_same_when_its_cells_look_like_formulas(cli):
    rows = pd.read_csv(SAMPLE)
    rows["text"] = "@shop " + rows.text
    rows["label"] = rows.label.map({"positive": "+", "negative": "bad"})
    rows.to_csv("tweets.csv", index=False)
    run = ["run", "--data=tweets.csv", "--alpha=0", "--norefit", *TINY]
    assert cli(*run, "--output_dir=out")[0] == 0
    flags = ["--noise=mask", "--alpha=1", "--attack=none", "--output_dir=out"]
    assert cli("audit", "--model=out", "--data=out/test_part.csv", *flags)[0] == 0
    clean = pd.read_csv("out/audit/audit.csv").query("noise == 'clean'").accuracy.item()
    assert clean == pytest.approx(pd.read_csv("out/results.csv").accuracy.item())
    page = html.unescape(Path("out/audit/report.html").read_text())
    assert "@shop" in page and "'@shop" not in page

    Path("out/test_part.csv").rename("renamed.csv")
    assert cli("predict", "--model=out", "--data=renamed.csv", "--output=p.csv")[0] == 0
    for name in ("renamed.csv", "p.csv"):
        status, _, err = cli("audit", "--model=out", f"--data={name}", "--overwrite", *flags)
        assert status == 0 and ("input_label" in err) == (name == "p.csv")
        assert pd.read_csv("out/audit/audit.csv").query("noise == 'clean'").accuracy.item() == clean

    assert cli(*run, "--test_data=renamed.csv", "--output_dir=again")[0] == 0
    assert len(pd.read_csv("again/classes.csv")) == 2


def test_the_curve_is_written_and_saved_whatever_the_test_set_holds(cli):
    rows = pd.read_csv(SAMPLE)
    rows[:150].to_csv("a.csv", index=False)
    rows[150:300].to_csv("b.csv", index=False)
    rows[300:].to_csv("test.csv", index=False)
    rows[300:].assign(label=rows.label[300:].tolist()[::-1])[:60].to_csv("odd.csv", index=False)
    run = ["run", "--data=a.csv", "--alpha=0", "--recipe=paper", *TINY]
    status, out, _ = cli(*run, "--test_data=test.csv", "--test_data=b.csv", "--output_dir=out")
    assert status == 0 and "--precision" in out and "Weakest classes" in out
    assert cli(*run, "--test_data=odd.csv", "--output_dir=odd")[0] == 0
    curve = pd.read_csv("out/precision.csv")
    assert curve.equals(pd.read_csv("odd/precision.csv"))
    assert curve.answered.iloc[-1] == 100
    assert curve.precision.iloc[-1] == pytest.approx(
        pd.read_csv("out/results.csv").validation_accuracy.item()
    )
    assert list(load_predictor("out").abstention.curve.answered) == curve.answers.tolist()
    for name in ("predictions", "test_part", "misclassified"):
        assert set(pd.read_csv(f"out/{name}.csv").file) == {"test.csv", "b.csv"}


@pytest.mark.slow
@pytest.mark.parametrize("part", ["data", "validation_data", "test_data"])
def test_an_off_topic_label_in_any_part_is_to_be_refused(cli, part):
    rows = pd.read_csv(SAMPLE).sample(frac=1, random_state=0)
    pairs = itertools.permutations("zebra quark comet tundra fjord lichen basalt".split(), 2)  # noqa: SIM905
    strays = pd.DataFrame({"text": list(map(" ".join, pairs)), "label": "Other"})
    files = {"data": rows[:200], "validation_data": rows[200:300], "test_data": rows[300:]}
    for name, table in files.items():
        extra = strays[:20] if name == "test_data" else strays[20:] if name == part else None
        pd.concat([table, extra]).to_csv(f"{name}.csv", index=False)
    flags = [f"--{name}={name}.csv" for name in files] + ["--alpha=0", "--norefit", *TINY]
    status, out, err = cli("run", *flags, "--off_topic=other", "--output_dir=out")
    assert status == 0 and "off-topic refused" in out and "count as errors" not in err
    assert ("Other" in load_predictor("out").labels) == (part == "data")

    assert cli("predict", "--model=out", "--data=test_data.csv", "--output=p.csv")[0] == 0
    answers, reported = pd.read_csv("p.csv"), pd.read_csv("out/off_topic.csv").iloc[0]
    off, on = answers[answers.input_label == "Other"], answers[answers.input_label != "Other"]
    assert "Other" not in set(answers.label)
    assert reported.off_topic_recall == pytest.approx(100 * off.label.isna().mean())
    assert reported.on_topic_accuracy == pytest.approx(100 * (on.label == on.input_label).mean())
    assert reported.on_topic_refused == pytest.approx(100 * on.label.isna().mean())
    dial = pd.read_csv("out/off_topic.csv").set_index("setting").filter(like="--recall", axis=0)
    assert len(dial) == (3 if part == "validation_data" else 0)  # It needs held-out rows.
    if len(dial):
        setting = dial.index[0]
        assert setting in out
        cli(*setting.split(), "--model=out", "--data=test_data.csv", "--output=q.csv")
        refused = pd.read_csv("q.csv").label.isna()[off.index]
        assert dial.off_topic_recall[setting] == pytest.approx(100 * refused.mean())
    expected = answers.label.fillna("Other").tolist()
    assert TextClassifier.load("out").predict(answers.text).tolist() == expected


@pytest.mark.slow
def test_the_saved_model_can_learn_from_the_test_rows_too(cli):
    Path("test.csv").write_text("text,label\ngiraffe,positive\ntelescope,negative\n")
    flags = [f"--data={SAMPLE}", "--test_data=test.csv", "--alpha=0", "--recipe=paper", *TINY]
    status, out, _ = cli("run", *flags, "--train_on_all", "--output_dir=out")
    assert status == 0 and "trained again on every row" in out
    assert {"giraffe", "telescope"} <= set(load_predictor("out").tokenizer.words)
    assert pd.read_csv("out/predictions.csv").confidence.nunique() == 1  # Both were unknown.
    assert not Path("out/test_part.csv").exists()


def test_unlabelled_files_and_the_test_texts_reach_training(cli, monkeypatch):
    def stop(*_, unlabelled, tested, **__):
        raise InputError(f"{unlabelled} {len(tested)}")

    monkeypatch.setattr("robust_repr.fitting.fit.fit_predictor", stop)
    Path("a.txt").write_text("one text\n\nanother\n")
    Path("b.jsonl").write_text('{"text": "a third"}\n')
    flags = [f"--data={SAMPLE}", "--text_column=text", "--unlabelled=a.txt", "--unlabelled=b.jsonl"]
    assert "['one text', 'another', 'a third'] 86" in cli("run", *flags, *TINY)[2]


def test_results_are_not_overwritten_unasked_nor_by_a_failed_run(cli, tmp_path, monkeypatch):
    folder = tmp_path / "out"
    folder.mkdir()
    for name in ("results.csv", "model.keras"):
        (folder / name).write_text("earlier")
    status, _, err = cli("run", "--output_dir=out", *TINY)
    assert status == 2 and "--overwrite" in err

    def full_disk(self, path):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("keras.Model.save", full_disk)
    status, _, err = cli("run", "--output_dir=out", "--overwrite", *TINY)
    assert status == 2 and "No space left" in err.splitlines()[-1]
    assert [path.read_text() for path in folder.iterdir()] == ["earlier"] * 2


def test_a_run_that_finishes_second_leaves_the_first_and_keeps_its_own(cli, monkeypatch):
    def overtaken(predictor, path):
        Path("out").mkdir()
        Path("out/results.csv").write_text("of the quicker run")
        save_predictor(predictor, path)

    monkeypatch.setattr("robust_repr.inference.model_file.save_predictor", overtaken)
    status, _, err = cli("run", "--output_dir=out", "--alpha=0", *TINY, "--epochs=1")
    assert status == 2 and "out-2" in err.splitlines()[-1]
    assert [path.read_text() for path in Path("out").iterdir()] == ["of the quicker run"]
    assert TextClassifier.load("out-2").classes_.tolist() == ["negative", "positive"]


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("--alpha=1.5", "--alpha must be"),
        ("--alpha=", "--alpha must be"),
        ("--lambda=nan", "--lambda must be"),
        ("--lambda=-1", "--lambda must be"),
        ("--lambda=0,0.1", "robust-repr sweep"),
        ("--beta=1", "--beta must be"),
        ("--epochs=2.5", "--epochs must be"),
        ("--widths=3,x", "--widths must be"),
        ("--penalty=l3", "--penalty must be"),
        ("--recipe=best", "--recipe must be"),
        ("--dataset=imdb", "--dataset must be"),
        ("--noise=loud", "Unknown noise"),
        ("--dataset=mr --test_dataset=sst", "share sentences"),
        ("--dataset=cr --folds=11", "--folds must be"),
        ("--dataset=sst --data_dir=nowhere", "nowhere"),
        ("--data=absent.csv", "absent.csv"),
        ("--data=x.csv --dataset=sst", "--dataset is for benchmarks"),
        ("--label_column=y", "needs --data"),
        ("--off_topic=spam", "--off_topic is 'spam'"),
        ("--unlabelled=absent.txt", "absent.txt"),
        ("--corrections=x.csv", "needs --data"),
        ("--rules=absent.csv", "absent.csv"),
        ("--lamda=1", "lambda? See"),
        ("sst", "Unexpected argument"),
        ("--vectors=broken.txt", "--vectors=none"),
    ],
)
def test_bad_input_gets_one_line(cli, tmp_path, monkeypatch, flag, cause):
    monkeypatch.setenv("ROBUST_REPR_OFFLINE", "1")
    (tmp_path / "broken.txt").write_text("3 2\ngood 1 2\nbad 1")
    status, out, err = cli("run", *flag.split())
    assert (status, out) == (2, "")
    assert err.splitlines()[-1].startswith("error: ") and cause in err.splitlines()[-1]
    assert not (tmp_path / "runs").exists()


def test_help_and_flag_errors_import_nothing_heavy():
    code = """
import sys
from robust_repr.cli.main import COMMANDS, main
assert all(main([*command.split(), "--help"]) == 0 for command in COMMANDS)
assert main(["run", "--alpha=1.5"]) == main(["run", "--dataset=imdb"]) == 2
heavy = {"tensorflow", "keras", "pandas", "sklearn", "numba", "gensim"} & set(sys.modules)
sys.exit(", ".join(heavy) or 0)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.slow
def test_cross_validation_shows_the_published_figure(cli, corpora):
    status, out, _ = cli("run", "--dataset=cr", "--folds=2", "--output_dir=out", *TINY)
    assert status == 0
    assert "word2vec" in out and "83.2" in out and "77.9" in out
    answers = pd.read_csv("out/predictions.csv").query("alpha == 0")
    assert set(answers.fold) == {0, 1} and answers.row.is_unique


@pytest.mark.slow
@pytest.mark.parametrize(
    ("train", "test", "chance"),
    [
        ("mr", "mr", 50),
        ("subj", "subj", 50),
        ("sst", "sst", 50),
        ("sst3", "sst3", 42),
        ("sst5", "sst5", 29),
        ("mr", "cr", 45),
        ("cr", "mr", 45),
    ],
)
def test_every_benchmark_runs(cli, corpora, train, test, chance):
    flags = [f"--dataset={train}", f"--test_dataset={test}", "--folds=1", "--output_dir=out"]
    assert cli("run", *flags, *TINY)[0] == 0
    assert pd.read_csv("out/results.csv").accuracy[0] > chance + 3


@pytest.mark.slow
def test_with_no_flags_it_learns_the_sample_quietly():
    done = subprocess.run([sys.executable, "-m", "robust_repr.run"], capture_output=True, text=True)
    assert done.returncode == 0
    assert all(line.startswith(("sample", "vectors", "epoch")) for line in done.stderr.splitlines())
    assert pd.read_csv("runs/sample-1/results.csv").accuracy[0] > 85


@pytest.mark.slow
def test_a_tiny_file_with_levels_rules_and_corrections_loses_no_row(cli):
    rows = pd.read_csv(SAMPLE).groupby("label").head(15)
    rows["length"] = ["long" if len(text) > 48 else "short" for text in rows.text]
    rows.to_csv("tiny.csv", index=False)
    fixed = rows[:1].assign(text=rows.text[:1].str.upper(), label="negative", length="long")
    fixed.to_csv("fixed.csv", index=False)
    Path("rules.csv").write_text("text,read_as,label\nthe,,positive > long\n")
    Path("out").mkdir()
    Path("out/README.md").write_text("my notes")
    flags = "--data=tiny.csv --label_column=label,length --corrections=fixed.csv --rules=rules.csv"
    status, out, _ = cli("run", *flags.split(), *TINY, "--epochs=1", "--output_dir=out")
    assert status == 0 and "29 texts, by 5-fold cross-validation" in out
    assert Path("out/README.md").read_text() == "my notes"

    rows["label"] += " > " + rows.pop("length")
    scored = pd.read_csv("out/predictions.csv").query("alpha == 0")
    assert sorted(scored.row) == list(range(3, 32))  # The correction replaces row 2.
    accuracy = 100 * (scored.label == scored.prediction).mean()
    assert pd.read_csv("out/baselines.csv").accuracy[0] == pytest.approx(accuracy)
    assert pd.read_csv("out/levels.csv").accuracy[1] == pytest.approx(accuracy)
    assert all(was_trained_on("out", rows.text))

    rows.loc[rows.index[0], ["text", "label"]] = fixed.text.item(), "negative > long"
    wrong = rows[load_predictor("out").predict(rows.text.tolist()) != rows.label]
    assert len(wrong) and set(pd.read_csv("out/training_mistakes.csv").text) == set(wrong.text)
    matching = rows[rows.text.str.contains(r"(?i)\bthe\b")]
    rule = pd.read_csv("out/rules.csv").iloc[0]
    assert (rule.matches, rule.right) == (len(matching), sum(matching.label == "positive > long"))

    flags = ["--noise=none", "--attack=none", "--output_dir=out"]
    assert cli("audit", "--model=out", "--data=out/test_part.csv", *flags)[0] == 0


@pytest.mark.slow
def test_a_target_that_the_test_set_misses_is_flagged(cli):
    texts, labels = reviews(1500)
    pd.DataFrame({"text": texts, "label": labels}).to_csv("train.csv", index=False)
    pd.DataFrame({"text": reviews(200, 1)[0], "label": ["good"] * 200}).to_csv(
        "test.csv", index=False
    )
    flags = "--data=train.csv --test_data=test.csv --output_dir=out --learning_rate=0.02"
    assert "On the test set, --precision=" in cli("run", *TINY, *flags.split())[1]
    assert "Missed: only" in Path("out/report.html").read_text()


def test_the_help_opens_with_a_dozen_flags(cli):
    main, _, research = cli("run", "--help")[1].partition("\nmore on your data:")
    assert len(re.findall(r"(?m)^  --", main)) == 12 and "  --data\n" in main
    assert "  --lambda\n" in research.partition("for research:")[2]


@pytest.mark.slow
def test_whole_messages_are_scored_as_predict_answers_them(cli):
    rows = pd.read_csv(SAMPLE)
    replies = rows.text[:100].to_numpy()
    mails = rows[300:].assign(text=rows.text[300:] + "\n\nOn 3 May 2022, Jo wrote:\n> " + replies)
    rows[:300].to_csv("train.csv", index=False)
    mails.to_csv("mails.csv", index=False)
    flags = "--data=train.csv --test_data=mails.csv --noise=gaussian --alpha=0,1e-9 --norefit"
    assert cli("run", *flags.split(), *TINY, "--output_dir=out")[0] == 0
    model, texts = load_predictor("out"), mails.text.tolist()
    expected = model.predict(texts)
    assert expected != model.reading_whole().predict(texts)
    assert pd.read_csv("out/predictions.csv").prediction.tolist() == 2 * expected
    accuracy = 100 * (mails.label == expected).mean()
    assert pd.read_csv("out/baselines.csv").accuracy[0] == pytest.approx(accuracy)
