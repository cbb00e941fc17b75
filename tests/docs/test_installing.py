"""What the docs say of installing."""

import configparser
import re
from pathlib import Path

from robust_repr.inference import standalone
from robust_repr.inference.architectures.encoder import FrozenEncoder

ROOT = Path(__file__).parents[2]


def test_the_readme_names_the_pythons_that_the_package_accepts():
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg", encoding="utf-8")
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    [(oldest, newest)] = re.findall(r"Python 3\.(\d+) to 3\.(\d+)", readme)
    assert setup["options"]["python_requires"] == f">=3.{oldest},<3.{int(newest) + 1}"


def test_an_exported_wheel_asks_for_the_versions_that_we_test():
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg", encoding="utf-8")
    ours = setup["options"]["install_requires"] + setup["options.extras_require"]["serve"]
    theirs = {*standalone._REQUIRED, *standalone._FOR_SERVING, *FrozenEncoder.requirements}
    assert theirs <= set(ours.split())
