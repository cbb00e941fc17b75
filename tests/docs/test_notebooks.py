"""Every notebook runs, and is stored without its outputs."""

import json
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[2] / "notebooks"
NOTEBOOKS = sorted(path.name for path in FOLDER.glob("*.ipynb"))
# The tests set MPLBACKEND, so the kernel is told to show figures as it would in Jupyter.
RESET = "%matplotlib inline\nimport matplotlib.pyplot as plt; plt.close('all')\n%reset -f"


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_it_is_stored_without_outputs(name):
    cells = json.loads((FOLDER / name).read_text("utf-8"))["cells"]
    assert cells and not any(cell.get("outputs") for cell in cells)


@pytest.fixture(scope="module")
def execute():
    """Runs a notebook. All share one kernel, to import TensorFlow once, but no variables."""
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    client = nbclient.NotebookClient(nbformat.v4.new_notebook(), timeout=600)

    def call(name):
        client.nb = nbformat.read(FOLDER / name, as_version=4)
        client.nb.cells.insert(0, nbformat.v4.new_code_cell(RESET))
        for index, cell in enumerate(client.nb.cells):
            client.execute_cell(cell, index)
        return [cell.outputs for cell in client.nb.cells if cell.cell_type == "code"]

    with client.setup_kernel(cwd=str(FOLDER)):
        yield call


@pytest.mark.slow
@pytest.mark.parametrize("name", NOTEBOOKS)
def test_it_runs(name, execute):
    outputs = execute(name)
    assert outputs[-1]
    if name == "word_vectors.ipynb":
        assert sum("image/png" in each.get("data", {}) for cell in outputs for each in cell) == 3
        assert "queen" in str(outputs)
