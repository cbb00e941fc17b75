"""What earlier releases promised still holds. `record.py` made the folders beside this file."""

import inspect
import json
import pkgutil
import re
import runpy
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from robust_repr import TextClassifier
from robust_repr.evaluation.sweep.store import Store
from robust_repr.noise import apply_noise

HERE = Path(__file__).parent
PARTS = runpy.run_path(str(HERE / "program.py"))["PARTS"]
SLOW_MODELS = {"transformer.keras": pytest.mark.slow}
RECORDS = {path.parent: json.loads(path.read_text()) for path in HERE.glob("*/record.json")}
MODELS = [
    pytest.param(folder, name, id=f"{folder.name}/{name}", marks=SLOW_MODELS.get(name, ()))
    for folder, record in RECORDS.items()
    for name in record["probabilities"]
]
REMOVED = {"blend_typos"}  # Each has its upgrade step in the changelog.

each_release = pytest.mark.parametrize("folder", RECORDS, ids=lambda folder: folder.name)


@pytest.mark.slow
@pytest.mark.parametrize("part", PARTS, ids=lambda part: part.__name__)
@pytest.mark.usefixtures("sweeps_in_process")
def test_a_users_program_still_works(part, tmp_path, monkeypatch):
    for module in PARTS[part]:
        pytest.importorskip(module)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ROBUST_REPR_OFFLINE", "1")
    # The program has no flag for this, and its students would take most of its time.
    monkeypatch.setattr("robust_repr.fitting.distillation.dataset.TEXTS_PER_ROW", 5)
    part()


@pytest.mark.filterwarnings("ignore:.* longer than")
@pytest.mark.parametrize(("folder", "name"), MODELS)
def test_a_stored_model_gives_its_old_probabilities(folder, name, tmp_path, monkeypatch):
    if name == "transformer.keras":
        pytest.importorskip("keras_hub")
    monkeypatch.setenv("ROBUST_REPR_OFFLINE", "1")
    texts, expected = RECORDS[folder]["texts"], RECORDS[folder]["probabilities"][name]
    tolerance = 1e-2 if name == "cascade.keras" else 1e-5  # Products in 8 bits can round otherwise.
    model = TextClassifier.load(folder / name)
    np.testing.assert_allclose(model.predict_proba(texts), expected, atol=tolerance)
    model.save(tmp_path / "again.keras")
    again = TextClassifier.load(tmp_path / "again.keras")
    np.testing.assert_allclose(again.predict_proba(texts), expected, atol=tolerance)


@pytest.mark.filterwarnings("ignore:.* longer than")
@pytest.mark.parametrize(
    "path", sorted(HERE.glob("*/rules.keras")), ids=lambda path: path.parent.name
)
def test_stored_rules_give_their_old_labels(path):
    record, model = RECORDS[path.parent], TextClassifier.load(path)
    assert model.predict(record["texts"]).tolist() == record["labels_under_rules"]
    assert model.predict(["an awful, terrible film"]) == ["positive"]  # By the rule for "film".


@each_release
def test_a_stored_wrapper_predicts_and_resumes_as_it_did(folder):
    import keras

    from robust_repr import RobustRegularizer

    record = RECORDS[folder]["wrapper"]
    x, y = np.array(record["x"]), np.array(record["y"])
    model = keras.saving.load_model(folder / "wrapper.keras")
    assert isinstance(model, RobustRegularizer)
    np.testing.assert_allclose(model(x), record["outputs"], atol=1e-5)
    losses = model.fit(x, y, epochs=2, shuffle=False, verbose=0).history["loss"]
    np.testing.assert_allclose(losses, record["further_losses"], atol=1e-5)


@each_release
def test_a_run_folder_is_audited_to_its_own_score(folder, cli, tmp_path):
    run = shutil.copytree(folder / "run", tmp_path / "run")
    given = f"--model={run}", f"--data={run / 'test_part.csv'}", f"--output_dir={run}"
    assert cli("audit", *given, "--noise=case", "--attack=none")[0] == 0
    scores = [pd.read_csv(run / name)["accuracy"][0] for name in ("audit/audit.csv", "results.csv")]
    assert scores[0] == pytest.approx(scores[1])
    assert (run / "classes.csv").read_bytes() == (folder / "run/classes.csv").read_bytes()


@each_release
def test_a_sweep_folder_opens(folder):
    results = pd.read_csv(folder / "sweep/results.csv")
    [stored] = Store(folder / "sweep").get(results["run"][0])["results"]
    assert stored["accuracy"] == pytest.approx(results["accuracy"][0])


@each_release
def test_a_noise_makes_the_text_that_it_made(folder):
    record = RECORDS[folder]["noises"]
    for name, noisy in record["noisy"].items():
        assert apply_noise(name, [record["text"]], record["alpha"], record["seed"]) == [noisy]


@each_release
def test_every_call_that_was_valid_still_is(folder):
    for reference, old in RECORDS[folder]["signatures"].items():
        new = inspect.signature(pkgutil.resolve_name(reference))
        named = [name for name, kind in old.items() if not kind.startswith("VAR_")]
        named = [name for name in named if name not in REMOVED]
        positional = [name for name in named if old[name] != "KEYWORD_ONLY"]
        assert list(new.parameters)[: len(positional)] == positional, reference
        new.bind(*positional, **dict.fromkeys(named[len(positional) :]))


@each_release
def test_every_flag_is_still_there(folder, cli):
    for command, flags in RECORDS[folder]["flags"].items():
        status, out, _ = cli(*command.split(), "--help")
        assert status == 0 and set(flags) - REMOVED <= set(
            re.findall(r"(?m)^  --(?:\[no\])?(\w+)$", out)
        ), command
