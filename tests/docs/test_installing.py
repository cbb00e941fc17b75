"""What the docs say of installing."""

import configparser
import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_readme_names_the_pythons_that_the_package_accepts():
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg", encoding="utf-8")
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    [(oldest, newest)] = re.findall(r"Python 3\.(\d+) to 3\.(\d+)", readme)
    assert setup["options"]["python_requires"] == f">=3.{oldest},<3.{int(newest) + 1}"
