"""A model as a wheel, which holds the model file and a copy of this package's code."""

import base64
import hashlib
import keyword
import re
import sys
import zipfile
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

from .._core.version import __version__
from ..errors import InputError
from . import architectures
from .card import TEMPLATES, credits_of, model_card
from .predictor import Predictor
from .standalone import package_files

_GENERATOR = "Generator: robust_repr\n"
_REQUIRED = ("numpy>=2.0.2,<3", "numba>=0.60,<0.69", "regex>=2025.11.3", "h5py>=3.11,<4")
_FOR_SERVING = (
    "absl-py>=1.4,<3", "fastapi>=0.115,<1", "jinja2>=3.1,<4", "prometheus-client>=0.20,<1",
    "pydantic>=2.8,<3", "uvicorn>=0.30,<1",
)  # fmt: skip
# A wheel's other dependencies are also this package's, so they are found among the installed ones.
_MAYBE_NOT_INSTALLED = """robust_repr pip setuptools wheel fastapi starlette anyio sniffio idna
    annotated_doc pydantic pydantic_core annotated_types typing_inspection uvicorn click h11
    colorama prometheus_client"""

_INIT = '''"""A text classifier, exported by robust_repr {version}. Call `load()` to get it."""

from pathlib import Path

MODEL = Path(__file__).with_name("model.keras")


def load(select=True):
    """Return the model, with `predict`, `predict_proba`, `read`, `explain` and `classes_`.

    With `select=False` the model reads each text whole, without sentence selection.
    """
    from .robust_repr.inference.model import TextModel
    from .robust_repr.inference.model_file import load_predictor

    predictor = load_predictor(MODEL)
    return TextModel()._adopt(predictor if select else predictor.reading_whole())
'''
_MAIN = '''"""`serve` serves the model over HTTP, and `compile` compiles its code ahead of time."""

import importlib.util
import sys

from . import MODEL


def serve():
    if not all(map(importlib.util.find_spec, ("absl", "fastapi", "prometheus_client", "uvicorn"))):
        sys.exit('error: Serving needs an extra. Run: pip install "{wheel}[serve]"')
    from .robust_repr.cli.main import main

    sys.exit(main(["serve", f"--model={{MODEL}}", *sys.argv[2:]]))


def compile_ahead():
    from .robust_repr.inference import folded  # These two imports register the code to compile.
    from .robust_repr.text import compiling, reader

    try:
        print(f"The compiled code is in {{compiling.compile_ahead()}}")
    except compiling.CompileError as error:
        sys.exit(f"error: {{error}}")


if __name__ == "__main__":
    if sys.argv[1:2] == ["serve"]:
        serve()
    elif sys.argv[1:] == ["compile"]:
        compile_ahead()
    else:
        sys.exit("usage: python -m {name} serve [--help]\\n       python -m {name} compile")
'''


def check_package_name(name: str) -> None:
    """Raise InputError if `name` cannot be imported, or if its wheel would replace a library."""
    if keyword.iskeyword(name) or not re.fullmatch("[A-Za-z](_?[A-Za-z0-9])*", name):
        raise InputError(f"--name={name} cannot name a package. Give one such as ticket_router.")
    if name.lower() in _library_names():
        raise InputError(
            f"--name={name} cannot name a package, because a library has that name and the wheel "
            "would replace or hide it. Give one such as ticket_router."
        )


def write_wheel(predictor: Predictor, model: Path, name: str, folder: Path) -> Path:
    """Write a wheel that holds a model, its card and the code that runs it.

    Args:
        predictor: The loaded model.
        model: The model's file.
        name: The name under which the package is installed and imported.
        folder: The folder to write the wheel in.

    Returns:
        The wheel's path.
    """
    requirements = architectures.find(predictor.architecture).requirements
    if requirements is None:
        raise InputError(
            f"The {predictor.architecture} needs TensorFlow to predict. Use --format=onnx."
        )
    code = package_files()
    files = {f"{name}/robust_repr/{file}": content for file, content in code.items()}
    files[f"{name}/model.keras"] = model.read_bytes()
    stem = f"{name.lower()}-{_version(model, files.values())}"
    path, info = folder / f"{stem}-py3-none-any.whl", f"{stem}.dist-info"
    card = model_card(predictor, form="package", name=name)
    texts = {
        f"{name}/__init__.py": _INIT.format(version=__version__),
        f"{name}/__main__.py": _MAIN.format(name=name, wheel=path.name),
        f"{name}/README.md": card,
        f"{info}/licenses/LICENSE": (TEMPLATES / "LICENSE").read_text(encoding="utf-8"),
        f"{info}/licenses/CREDITS": _credits(predictor),
        f"{info}/METADATA": _metadata(name, stem.partition("-")[2], requirements, card),
        f"{info}/WHEEL": f"Wheel-Version: 1.0\n{_GENERATOR}Root-Is-Purelib: true\n"
        "Tag: py3-none-any\n",
    }
    files |= {file: text.encode() for file, text in texts.items()}
    record = [f"{file},sha256={_digest(content)},{len(content)}" for file, content in files.items()]
    files[f"{info}/RECORD"] = "\n".join([*record, f"{info}/RECORD,,\n"]).encode()
    with zipfile.ZipFile(path, "w") as archive:
        for file, content in files.items():
            member = zipfile.ZipInfo(file)
            member.external_attr = 0o100644 << 16
            archive.writestr(member, content, zipfile.ZIP_DEFLATED)
    return path


def _version(model: Path, contents: Iterable[bytes]) -> str:
    """Return a version that depends only on the content of the model file and of the code.

    It starts with the time recorded inside the model file, then robust_repr's version, so that
    installers take a newer model or newer code for an upgrade. A hash of the content ends it.
    """
    with zipfile.ZipFile(model) as archive:
        year, month, day, hour, minute, second = max(each.date_time for each in archive.infolist())
    digest = int(hashlib.sha256(b"".join(contents)).hexdigest()[:6], 16)
    release = re.findall(r"\d+", __version__)[:3]
    time = hour * 10_000 + minute * 100 + second
    return ".".join(map(str, (year, month, day, time, *release, digest)))


def _metadata(name: str, version: str, requirements: Iterable[str], card: str) -> str:
    needs = [*_REQUIRED, *requirements, *(f'{each}; extra == "serve"' for each in _FOR_SERVING)]
    fields = [
        "Metadata-Version: 2.4",
        f"Name: {name}",
        f"Version: {version}",
        "Summary: A text classifier, exported by robust_repr",
        "License-File: LICENSE",
        "License-File: CREDITS",
        "Requires-Python: >=3.11",
        "Description-Content-Type: text/markdown",
        "Provides-Extra: serve",
        *(f"Requires-Dist: {each}" for each in needs),
    ]
    return "\n".join(fields) + "\n" + card.partition("\n---\n")[2]  # Without the Hub's metadata.


def _credits(predictor: Predictor) -> str:
    opening = "LICENSE covers the code in this package. The training data may have its own terms."
    return "\n\n".join([opening, *credits_of(predictor)]) + "\n"


def _library_names() -> set[str]:
    """Return the lower-case names of standard modules, installed libraries and their modules.

    Wheels of exported models are left out, since a new export is meant to replace the old one.
    """
    names = {*sys.stdlib_module_names, *_MAYBE_NOT_INSTALLED.split()}
    exported: set[str] = set()
    for library in metadata.distributions():
        is_export = _GENERATOR in (library.read_text("WHEEL") or "")
        (exported if is_export else names).add(library.name or "")
    names |= metadata.packages_distributions().keys() - exported
    return {re.sub(r"[-_.]+", "_", name).lower() for name in names}


def _digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
