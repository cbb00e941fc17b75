import importlib
import warnings

import pytest
from absl import flags

from robust_repr.cli import options, run
from robust_repr.cli.options import READING_HELP, warn_of_repeats
from robust_repr.cli.own_data import own_splits
from robust_repr.errors import InputWarning
from robust_repr.settings import Settings
from robust_repr.vectors.settings import SkipGramSettings


def parsed(*arguments, define=run.define):
    values = flags.FlagValues()
    define(values)
    values(["command", *arguments])
    return values


def reviews(path, count, header="text,label,shop", encoding="utf-8"):
    rows = [f"отзыв {path.stem} {i},{'ab'[i % 2]},{i // 2}" for i in range(count)]
    width = header.count(",") + 1
    lines = [",".join(row.split(",")[:width]) for row in [header, *rows]]
    path.write_text("\n".join(lines), encoding=encoding)
    return path


def test_a_repeated_list_adds_up_in_place_of_its_default_and_without_a_warning():
    values = parsed("--noise=case", "--noise=typo,swap", "--widths=2", "--widths=6,7")
    assert values.noise == ["case", "typo", "swap"]
    assert options.read_settings(values, "paper").widths == (2, 6, 7)
    assert parsed().noise == ["mask"]
    with warnings.catch_warnings(action="error"):
        warn_of_repeats(values)


@pytest.mark.parametrize(
    ("first", "second", "name", "used"),
    [("--seed=1", "--seed=2", "seed", 2), ("--refit", "--norefit", "refit", False)],
)
def test_the_last_of_two_single_values_wins_with_a_warning(cli, first, second, name, used):
    assert getattr(options.read_settings(parsed(first, second), "robust"), name) == used
    err = cli("run", first, second, "--alpha=7")[2]
    assert err.startswith(f"warning: --{name} takes one value") and f"is used: {used}\n" in err


@pytest.mark.parametrize(
    ("command", "flag"),
    [
        *(("run", flag) for flag in ("data", "test_data", "text_column", "noise", "alpha")),
        *(("sweep", flag) for flag in ("data", "dataset", "noise", "alpha", "seed", "lambda")),
        *(("audit", flag) for flag in ("data", "model", "noise", "attack", "alpha", "edits")),
        ("predict", "data"),
    ],
)
def test_no_command_drops_the_first_of_a_repeated_list(command, flag):
    module = importlib.import_module(f"robust_repr.cli.{command}")
    assert parsed(f"--{flag}=1", f"--{flag}=2", define=module.define)[flag].value == ["1", "2"]


@pytest.mark.parametrize("command", ["run", "sweep", "predict", "audit", "vectors train"])
def test_every_command_that_reads_a_table_can_be_told_how(cli, command):
    out = cli(*command.split(), "--help")[1]
    assert all(f"  --{name}\n" in out for name in READING_HELP)


def test_one_generator_serves_any_settings_and_lists_of_them():
    def read(schema, *arguments, several=False):
        values = parsed(
            *arguments, define=lambda each: options.define_fields(each, schema, several=several)
        )
        return options.read_fields(values, schema, several=several)

    assert read(SkipGramSettings, "--window=3") == {"window": 3}
    assert read(Settings, "--lambda=0,1", "--lambda=2", "--refit=true,False", several=True) == {
        "lambda_": [0.0, 1.0, 2.0],
        "refit": [True, False],
    }


def test_several_files_are_all_used(tmp_path):
    may, june = reviews(tmp_path / "may.csv", 20), reviews(tmp_path / "june,late.csv", 30)
    june.write_text(june.read_text().replace("june,late", "june"))
    [split] = own_splits(parsed(f"--data={may}", f"--data={june}").flag_values_dict(), [0])
    assert split.dataset == "may.csv+june,late.csv"
    assert len({*split.train.texts, *split.validation.texts, *split.test.texts}) == 50


def test_the_encoding_reaches_the_reader(tmp_path):
    path = reviews(tmp_path / "a.csv", 20, encoding="cp1251")
    [split] = own_splits(parsed(f"--data={path}", "--encoding=koi8-r").flag_values_dict(), [0])
    assert split.test.texts[0].startswith("отзыв".encode("cp1251").decode("koi8-r"))


def test_test_data_may_lack_the_groups_and_is_checked_where_it_has_them(tmp_path):
    given = {"data": [reviews(tmp_path / "a.csv", 40)], "group_column": "shop"}
    bare = reviews(tmp_path / "b.csv", 6, "text,label")
    assert len(own_splits({**given, "test_data": [bare]}, [0, 1])[1].test) == 6
    with pytest.warns(InputWarning, match="shares groups"):
        own_splits({**given, "test_data": [reviews(tmp_path / "c.csv", 6)]}, [0])
