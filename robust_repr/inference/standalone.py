"""Copies of this package's code that run under another name, inside a wheel or an export.

The package imports its own modules only by relative imports, so the files are copied unchanged.
"""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from ..data.tokens import BaseTokenizer

_ROOT = Path(__file__).parent.parent
_TOKENIZER_CODE = (
    *("__init__.py", "_core/__init__.py", "_core/version.py"),
    *("data/__init__.py", "data/tokens.py", "text/**/*"),
)

_TOKENS = '''"""This export's tokenizer. It needs the folder `reader` beside it, NumPy and regex.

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


def package_files(patterns: Iterable[str] = ("**/*",)) -> dict[str, bytes]:
    """Return the content of this package's source and data files that match the glob patterns.

    The keys are paths relative to the package, in sorted order.
    """
    paths = {path for pattern in patterns for path in _ROOT.glob(pattern) if path.is_file()}
    names = sorted(path.relative_to(_ROOT).as_posix() for path in paths)
    return {name: (_ROOT / name).read_bytes() for name in names if not _is_generated(name)}


def write_tokenizer(tokenizer: BaseTokenizer, folder: Path) -> None:
    """Write `tokens.py`, whose `Encoder` is the tokenizer's class, and the code that it imports."""
    module, kind = type(tokenizer).__module__.partition(".")[2], type(tokenizer).__name__
    files = package_files(_TOKENIZER_CODE)
    if module == "data.tokens":  # Tokenizer 1 is a single file.
        (folder / "tokens.py").write_bytes(files["data/tokens.py"])
        return
    for name, content in files.items():
        (folder / "reader" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "reader" / name).write_bytes(content)
    digest = hashlib.sha256(b"".join(files.values())).hexdigest()[:12]
    source = _TOKENS.format(digest=digest, module=module, kind=kind)
    (folder / "tokens.py").write_text(source)
    if kind == "PieceEncoder":
        (folder / "pieces.py").write_text(source)


def _is_generated(name: str) -> bool:
    """Return whether a relative path is in a cache or is hidden, like an editor's swap file."""
    return any(part == "__pycache__" or part.startswith(".") for part in name.split("/"))
