"""Our own prediction code, copied so that it runs without this package: in an export or a wheel."""

import ast
import base64
import hashlib
import re
import time
import zipfile
from collections.abc import Iterable
from pathlib import Path

from robust_repr._core.version import __version__
from robust_repr.data.tokens import BaseTokenizer

_ROOT = Path(__file__).parent.parent
_OWN_IMPORT = re.compile(r"(?m)^( *)from robust_repr\b\.?")
# What a wheel is made from. The rest follows from these modules' imports.
_WHEEL_MODULES = ("inference.model", "kernels", "cli.main", "cli.serve", "serving.server")
_WHEEL_DATA = ("_core/templates/*", "serving/templates/*")
_REQUIRED = ("numpy>=2.0.2,<3", "numba>=0.60,<0.69", "regex>=2025.11.3", "h5py>=3.11,<4")
_FOR_SERVING = (
    "absl-py>=1.4,<3", "fastapi>=0.115,<1", "jinja2>=3.1,<4", "prometheus-client>=0.20,<1",
    "pydantic>=2.8,<3", "uvicorn>=0.30,<1",
)  # fmt: skip

_TOKENS = '''"""This export's tokeniser. It needs the folder `reader` beside it, NumPy and regex.

ids = Encoder.load("vocabulary.json").padded(["Don't buy it!"])
"""

import importlib.util
import sys
from pathlib import Path

_NAME = "exported_reader_{digest}"
if _NAME not in sys.modules:
    _file = Path(__file__).parent / "reader" / "__init__.py"
    _spec = importlib.util.spec_from_file_location(_NAME, _file)
    sys.modules[_NAME] = importlib.util.module_from_spec(_spec)
    _spec.loader.exec_module(sys.modules[_NAME])

Encoder = {kind} = importlib.import_module(_NAME + ".{module}").{kind}
'''
_INIT = '''"""A text classifier, exported by robust_repr {version}. `load()` gives it."""

from pathlib import Path

MODEL = Path(__file__).with_name("model.keras")


def load():
    """The model, with `predict`, `predict_proba`, `read`, `explain` and `classes_`."""
    from .robust_repr.inference.model import TextModel
    from .robust_repr.inference.model_file import load_predictor

    return TextModel()._adopt(load_predictor(MODEL))
'''
_MAIN = '''"""`python -m {name} serve` serves the model over HTTP."""

import importlib.util
import sys

from . import MODEL

if __name__ == "__main__":
    if sys.argv[1:2] != ["serve"]:
        sys.exit("usage: python -m {name} serve [--help]")
    if not all(map(importlib.util.find_spec, ("absl", "fastapi", "prometheus_client", "uvicorn"))):
        sys.exit('error: Serving needs an extra. Run: pip install "{wheel}[serve]"')
    from .robust_repr.cli.main import main

    sys.exit(main(["serve", f"--model={{MODEL}}", *sys.argv[2:]]))
'''


def write_tokenizer(tokenizer: BaseTokenizer, folder: Path) -> None:
    """Write `tokens.py`, whose `Encoder` is this one's class, and what that needs."""
    module, kind = type(tokenizer).__module__.partition(".")[2], type(tokenizer).__name__
    files = _copies([module])
    if module == "data.tokens":  # The paper's tokeniser is one file.
        (folder / "tokens.py").write_bytes(files["data/tokens.py"])
        return
    for name, content in files.items():
        (folder / "reader" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "reader" / name).write_bytes(content)
    digest = hashlib.sha256(b"".join(files.values())).hexdigest()[:12]
    for name in ("tokens.py", "pieces.py")[: 1 + (kind == "PieceEncoder")]:
        (folder / name).write_text(_TOKENS.format(digest=digest, module=module, kind=kind))


def write_wheel(model: Path, name: str, requirements: Iterable[str], folder: Path) -> Path:
    """Write a wheel that holds a model and the code that runs it.

    Args:
        model: The model's file. The time when it was written is the wheel's version, so that
            installers take a newer model for an upgrade.
        name: The package's.
        requirements: What the model's architecture needs beside the usual.
        folder: Where it goes.

    Returns:
        The wheel's path.
    """
    written = time.gmtime(model.stat().st_mtime)
    version = ".".join(map(str, (*written[:3], int(time.strftime("%H%M%S", written)))))
    path, info = (
        folder / f"{name.lower()}-{version}-py3-none-any.whl",
        f"{name.lower()}-{version}.dist-info",
    )
    own = _copies(_WHEEL_MODULES)
    data = (file for pattern in _WHEEL_DATA for file in sorted(_ROOT.glob(pattern)))
    own |= {file.relative_to(_ROOT).as_posix(): file.read_bytes() for file in data}
    needs = [*_REQUIRED, *requirements, *(f'{each}; extra == "serve"' for each in _FOR_SERVING)]
    texts = {
        f"{name}/__init__.py": _INIT.format(version=__version__),
        f"{name}/__main__.py": _MAIN.format(name=name, wheel=path.name),
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        "Summary: A text classifier, exported by robust_repr, whose code is under the MIT licence\n"
        "Requires-Python: >=3.11\nProvides-Extra: serve\n"
        + "".join(f"Requires-Dist: {each}\n" for each in needs),
        f"{info}/WHEEL": "Wheel-Version: 1.0\nGenerator: robust_repr\nRoot-Is-Purelib: true\n"
        "Tag: py3-none-any\n",
    }
    files = {f"{name}/robust_repr/{file}": content for file, content in own.items()}
    files[f"{name}/model.keras"] = model.read_bytes()
    files |= {file: text.encode() for file, text in texts.items()}
    record = [f"{file},sha256={_digest(content)},{len(content)}" for file, content in files.items()]
    files[f"{info}/RECORD"] = "\n".join([*record, f"{info}/RECORD,,\n"]).encode()
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for file, content in files.items():
            member = zipfile.ZipInfo(file)
            member.external_attr = 0o100644 << 16
            archive.writestr(member, content, zipfile.ZIP_DEFLATED)
    return path


def _copies(modules: Iterable[str]) -> dict[str, bytes]:
    """The source of these modules and of all that they import at the top, with relative imports."""
    files: dict[str, bytes] = {}
    waiting = [tuple(module.split(".")) for module in modules]
    while waiting:
        parts = waiting.pop()
        name = "/".join([*parts, "__init__.py"])
        name = name if (_ROOT / name).is_file() else "/".join(parts) + ".py"
        if name in files or not (_ROOT / name).is_file():  # It was a name within a module.
            continue
        source = (_ROOT / name).read_text(encoding="utf-8")
        files[name] = _OWN_IMPORT.sub(r"\1from " + "." * (name.count("/") + 1), source).encode()
        waiting.append(parts[:-1])
        for node in ast.parse(source).body:
            if isinstance(node, ast.ImportFrom) and str(node.module).startswith("robust_repr"):
                home = tuple(str(node.module).split(".")[1:])
                waiting += [home, *((*home, alias.name) for alias in node.names)]
    return dict(sorted(files.items()))


def _digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
