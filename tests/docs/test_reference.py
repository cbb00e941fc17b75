"""The reference pages describe the code as it is."""

import pkgutil
import re
import runpy
from pathlib import Path

import pytest

from robust_repr import cli
from robust_repr.cli.main import COMMANDS

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "docs" / "reference"


@pytest.mark.parametrize("name", ["commands.md", "python.md"])
def test_the_generated_page_is_current(name):
    generated = runpy.run_path(str(FOLDER / "generate.py"))["PAGES"][name]()
    stored = (FOLDER / name).read_text(encoding="utf-8")
    assert stored.splitlines() == generated.splitlines(), "run: python docs/reference/generate.py"


def test_the_classifiers_own_and_inherited_methods_are_listed():
    listed = re.findall(r"#### TextClassifier\.(\w+)", (FOLDER / "python.md").read_text("utf-8"))
    assert {"fit", "predict", "predict_proba", "read", "explain", "save", "load"} <= set(listed)


def test_every_module_that_defines_a_command_is_listed():
    modules = (each.name for each in pkgutil.iter_modules(cli.__path__))
    sources = {name: Path(cli.__path__[0], f"{name}.py").read_text("utf-8") for name in modules}
    defined = {name for name, source in sources.items() if "def define(" in source}
    assert defined == {name.split()[0] for name in COMMANDS}


def test_every_environment_variable_of_ours_is_listed():
    sources = " ".join(path.read_text("utf-8") for path in (ROOT / "robust_repr").rglob("*.py"))
    page = (FOLDER / "environment.md").read_text(encoding="utf-8")
    used, listed = (set(re.findall(r"\bROBUST_REPR_[A-Z_]+", text)) for text in (sources, page))
    assert used == listed
