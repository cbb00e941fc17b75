import pandas as pd

from experiments.common import resumable


def test_rows_from_another_revision_are_listed_and_can_be_measured_again(
    tmp_path, monkeypatch, capsys
):
    def measured(seed, value):
        rows = resumable.once(path, {"seed": seed}, lambda: pd.DataFrame({"value": [value]}))
        return rows["value"].item()

    (path := tmp_path / "runs.csv").write_text("seed,value\n0,1\n")
    for seed, revision in ((1, "old"), (2, "new")):
        monkeypatch.setattr(resumable, "REVISION", revision)
        measured(seed, 1)
    assert measured(1, 2) == 1
    resumable.main([f"--folder={tmp_path}"])
    printed = capsys.readouterr().out
    assert "Reusing rows from older code in runs.csv: {'seed': 1}" in printed
    assert "1 of 3 rows are stale (revision old)" in printed and "not recorded" in printed

    resumable.main([f"--folder={tmp_path}", "--drop", "runs.csv"])
    assert [measured(seed, 2) for seed in range(3)] == [2, 2, 1]
    assert set(pd.read_csv(path)["revision"]) == {"new"}
