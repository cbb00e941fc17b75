"""Parquet in `predict`: folders of parts as input, and output that streams."""

import datetime
import tracemalloc
from pathlib import Path

import pytest

arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
pytestmark = pytest.mark.slow
MODEL = f"--model={Path(__file__).parents[1] / 'releases/0.3.0/robust_cnn.keras'}"


def written(tmp_path, batches, examples=None):
    from robust_repr.cli.parquet_output import write_batches

    write_batches(["column"], batches, [examples], tmp_path / "out.parquet")
    return parquet.read_table(tmp_path / "out.parquet")["column"]


def write_part(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    parquet.write_table(arrow.table(columns), path)


def test_memory_does_not_grow_with_the_table(tmp_path):
    from robust_repr.cli.parquet_output import write_batches

    held_by_arrow = []

    def batches():
        for number in range(100):  # 100 MB in all.
            held_by_arrow.append(arrow.total_allocated_bytes())
            yield [[f"{number} {row} " + "x" * 1000 for row in range(1000)]]

    tracemalloc.start()
    write_batches(["text"], batches(), [None], tmp_path / "out.parquet")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6 and max(held_by_arrow) - held_by_arrow[0] < 20e6
    metadata = parquet.read_metadata(tmp_path / "out.parquet")
    assert metadata.num_rows == 100_000 and metadata.row_group(0).num_rows < 20_000


@pytest.mark.parametrize(
    ("early", "late", "expected"),
    [
        (None, 7, [None, 7]),
        (1, 2.5, [1.0, 2.5]),
        (1, "one", ["1", "one"]),
        (2**60 + 1, 0.5, [str(2**60 + 1), "0.5"]),
        (1, 2**70, ["1", str(2**70)]),
        ([], ["a"], [[], ["a"]]),
        ({}, {}, ["{}", "{}"]),
        ("fine", "half \ud83d", ["fine", "half ?"]),
        (None, datetime.date(2020, 1, 2), [None, datetime.date(2020, 1, 2)]),
    ],
)
def test_a_late_cell_changes_the_columns_type_and_loses_nothing(tmp_path, early, late, expected):
    assert written(tmp_path, [[[early]], [[late]]]).to_pylist() == expected


@pytest.mark.parametrize("batches", [[], [[[None]]]])
def test_a_column_without_values_has_the_type_of_its_example(tmp_path, batches):
    assert written(tmp_path, batches, 3).type == arrow.int64()


def test_a_folder_of_parts_is_one_table(cli, tmp_path):
    folder, output = tmp_path / "table", tmp_path / "out.parquet"
    write_part(folder / "day=a%2Fb/part-10.parquet", text=["bad food", None], id=[2, 3])
    write_part(folder / "day=a%2Fb/part-2.parquet", id=[1], text=["great food"])
    write_part(folder / "day=a%2Fb/part-0.parquet", id=[], text=[])
    write_part(folder / "day=c/part-0.parquet", id=[4], text=["fine"])
    write_part(folder / "_temporary/part-0.parquet", id=[5], text=["unfinished"])
    (folder / "_SUCCESS").touch()
    assert cli("predict", MODEL, f"--data={folder}", f"--output={output}")[0] == 0
    table = parquet.read_table(output).to_pydict()
    assert (table["id"], table["day"]) == ([1, 2, 3, 4], ["a/b"] * 3 + ["c"])
    assert [label is None for label in table["label"]] == [False, False, True, False]


def test_a_bad_part_is_named_and_nothing_is_written(cli, tmp_path):
    folder, output = tmp_path / "table", tmp_path / "out.parquet"
    command = "predict", MODEL, f"--data={folder}"
    write_part(folder / "a.parquet", text=["fine"])
    status, _, err = cli(*command, f"--output={folder / 'out.parquet'}")
    assert status == 2 and "inside --data" in err
    write_part(folder / "b.parquet", body=["fine"])
    assert "b.parquet has the columns" in cli(*command, f"--output={output}")[2]
    (folder / "b.parquet").write_bytes(b"PAR1 cut short")
    assert "b.parquet is damaged" in cli(*command, f"--output={output}")[2]
    assert list(tmp_path.iterdir()) == [folder]
