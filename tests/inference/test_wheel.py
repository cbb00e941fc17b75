"""A model as a package, installed where nothing else of ours is."""

import ast
import configparser
import dataclasses
import json
import os
import re
import shutil
import subprocess
import sys
import urllib.request
import zipfile
from importlib.metadata import requires
from pathlib import Path

import pandas as pd
import pytest
from packaging.metadata import Metadata
from packaging.utils import parse_wheel_filename

from robust_repr import TextClassifier
from robust_repr.data.corpora import SAMPLE
from robust_repr.data.rules_file import Rule
from robust_repr.inference import wheel as wheels
from robust_repr.inference.architectures.encoder import FrozenEncoder
from robust_repr.inference.model_file import load_predictor, save_predictor
from robust_repr.inference.selection import Selector
from robust_repr.inference.standalone import package_files
from robust_repr.noise import apply_noise

MODELS = Path(__file__).parents[1] / "releases" / "0.3.0"
TEXTS = apply_noise("typo", pd.read_csv(SAMPLE).text.tolist(), 0.3, 0)
ASK = """
import json, sys, warnings
import router
warnings.simplefilter("ignore")
model, texts = router.load(), json.load(sys.stdin)
answers = model.predict(texts).tolist(), model.predict(texts, precision=90).tolist()
words = model.read(texts[:9]), model.explain(texts[:2])
print(json.dumps([*answers, model.predict_proba(texts).tolist(), *words]))
"""
ISOLATED = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::robust_repr.errors.InputWarning")
@pytest.mark.parametrize(("name", "most_megabytes"), [("robust_cnn", 400), ("cascade", 600)])
def test_the_wheel_installs_alone_answers_as_the_model_does_and_serves(
    cli, tmp_path, name, most_megabytes
):
    if not shutil.which("uv"):
        pytest.skip("needs uv on PATH, to make a fresh environment")
    model, home = MODELS / f"{name}.keras", tmp_path / "environment"
    assert (
        cli(
            "export",
            f"--model={model}",
            "--format=package",
            "--name=router",
            f"--output={tmp_path}",
        )[0]
        == 0
    )
    [wheel], python = tmp_path.glob("*.whl"), home / "bin" / "python"
    subprocess.run(["uv", "venv", "-q", "--python", sys.executable, home], check=True)
    install = ["uv", "pip", "install", "-q", "--python", python]
    # The oldest Numba that we allow, since every other test compiles with the newest.
    [numba] = [each for each in requires("robust_repr") if each.startswith("numba")]
    subprocess.run([*install, "--resolution=lowest-direct", wheel, numba], check=True)
    files = [path for path in home.rglob("*") if path.is_file() and not path.is_symlink()]
    assert sum(path.stat().st_size for path in files) < most_megabytes * 1e6
    packages = {path.name for path in home.glob("lib/*/site-packages/*")}
    assert not packages & {"robust_repr", "tensorflow", "gensim", "sklearn", "scipy", "pandas"}

    compiles = {"ROBUST_REPR_COMPILE": "0"} if name == "cascade" else {}  # Once is enough.
    alone = {"cwd": tmp_path, "env": ISOLATED | compiles, "text": True}
    if not compiles:
        printed = subprocess.check_output([python, "-m", "router", "compile"], **alone)
        assert list(Path(printed.partition(" is in ")[2].strip()).rglob("*.nbc"))
    printed = subprocess.check_output([python, "-c", ASK], input=json.dumps(TEXTS), **alone)
    labels, precise, probabilities, words, explanations = json.loads(printed)
    ours = TextClassifier.load(model)
    assert (labels, words) == (ours.predict(TEXTS).tolist(), ours.read(TEXTS[:9]))
    assert precise == ours.predict(TEXTS, precision=90).tolist()
    assert probabilities == pytest.approx(ours.predict_proba(TEXTS), abs=1e-5)
    records = ours.explain(TEXTS[:1])[0].to_dict("records")
    assert explanations[0] == [pytest.approx(record, abs=1e-4) for record in records]

    serve = [python, "-m", "router", "serve", "--port=0"]
    assert "[serve]" in subprocess.run(serve, capture_output=True, **alone).stderr
    subprocess.run([*install, f"{wheel}[serve]"], check=True)
    with subprocess.Popen(serve, stderr=subprocess.PIPE, **alone) as server:
        try:
            [address] = re.findall(r"http://\S+", server.stderr.readline())
            fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
            answer = json.load(
                fetch(f"{address}/predict", json.dumps({"texts": TEXTS[:1]}).encode())
            )
            assert answer["predictions"][0]["label"] == labels[0]
            assert b"Try the model" in fetch(address).read()
        finally:
            server.kill()


@pytest.mark.parametrize(
    ("model", "name", "cause"),
    [
        ("robust_cnn", "my-model", "cannot name"),
        ("robust_cnn", "NumPy", "a library has that name"),
        ("bilstm", "mine", "needs TensorFlow"),
    ],
)
def test_what_cannot_be_a_package_gets_one_line(cli, tmp_path, model, name, cause):
    flags = f"--model={MODELS / model}.keras", f"--name={name}", f"--output={tmp_path}"
    status, _, err = cli("export", "--format=package", *flags)
    assert (status, err.count("\n"), list(tmp_path.iterdir())) == (2, 1, []) and cause in err


def test_no_dependency_can_be_the_packages_name():
    direct = {"json", "uvicorn", "absl", "absl_py", "jinja2", "onnxruntime", "robust_repr"}
    indirect = {"llvmlite", "starlette", "markupsafe", "protobuf", "google", "huggingface_hub"}
    names = wheels._library_names()
    assert direct | indirect <= names and "router" not in names


def write(model, folder):
    return wheels.write_wheel(load_predictor(model), model, "router", folder)


def test_the_version_follows_the_model_and_the_code_but_not_the_files_date(tmp_path, monkeypatch):
    def version(model):
        return parse_wheel_filename(write(model, tmp_path).name)[1]

    monkeypatch.setattr(wheels, "package_files", lambda: {"a.py": b"old"})
    model = MODELS / "robust_cnn.keras"
    first, copy = version(model), Path(shutil.copyfile(model, tmp_path / "copy.keras"))
    os.utime(copy, (2e9, 2e9))
    assert version(copy) == first
    with zipfile.ZipFile(copy, "a") as archive:
        archive.writestr(zipfile.ZipInfo("saved later", (2100, 1, 1, 0, 0, 0)), "")
    assert version(copy) > first
    monkeypatch.setattr(wheels, "package_files", lambda: {"a.py": b"new"})
    assert version(model) != first
    monkeypatch.setattr(wheels, "__version__", "99.0.0")
    assert version(copy) > version(model) > first


def test_a_wheel_holds_the_licence_the_credits_and_the_card(tmp_path):
    root = zipfile.Path(write(MODELS / "robust_cnn.keras", tmp_path))
    [info] = (each for each in root.iterdir() if each.name.endswith(".dist-info"))
    metadata = Metadata.from_email((info / "METADATA").read_text("utf-8"))
    licence, credits = ((info / "licenses" / n).read_text("utf-8") for n in metadata.license_files)
    assert licence == (MODELS.parents[2] / "LICENSE").read_text("utf-8")
    assert "wordfreq" in credits and "CC BY-SA 4.0" in credits
    assert "router.load()" in metadata.description
    assert (root / "router/README.md").read_text("utf-8").endswith(metadata.description)


def test_a_wheel_asks_for_the_versions_that_we_test():
    setup = configparser.ConfigParser()
    setup.read(MODELS.parents[2] / "setup.cfg", encoding="utf-8")
    tested = setup["options"]["install_requires"] + setup["options.extras_require"]["serve"]
    asked = {*wheels._REQUIRED, *wheels._FOR_SERVING, *FrozenEncoder.requirements}
    assert asked <= set(tested.split())


def test_the_package_imports_itself_only_relatively_so_that_a_copy_runs():
    absolute = []
    for name, source in package_files(["**/*.py"]).items():
        for node in ast.walk(ast.parse(source)):
            modules = [each.name for each in node.names] if isinstance(node, ast.Import) else []
            modules += [node.module] if isinstance(node, ast.ImportFrom) and not node.level else []
            if any(module.partition(".")[0] == "robust_repr" for module in modules):
                absolute.append(f"{name}:{node.lineno}")
    assert absolute == []


@pytest.mark.slow
def test_the_wheel_has_the_rules_and_the_selection_of_its_model(tmp_path):
    predictor = load_predictor(MODELS / "robust_cnn.keras")
    predictor = dataclasses.replace(predictor, selector=Selector(40, None, 0.0, None))
    predictor = predictor.edited([Rule("gift card", label="negative")])
    save_predictor(predictor, tmp_path / "model.keras")
    zipfile.ZipFile(write(tmp_path / "model.keras", tmp_path)).extractall(tmp_path)
    code = """
import router, sys
sys.modules["robust_repr"] = sys.modules["tensorflow"] = None
texts = ["great food", "great food\\n\\nOn 3 May 2022, Ada wrote:\\n> terrible and rude"]
selected, whole = (router.load(select).predict_proba(texts)[:, 0] for select in (True, False))
print(selected[0] == selected[1], whole[0] == whole[1], *router.load().predict(["great gift card"]))
"""
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert printed.split() == ["True", "False", "negative"]
