"""Change a saved model's rules without training it again, or print them.

usage: robust-repr edit --model=model.keras [--rules=FILE] [--noselect] [--output=NEW.keras]

A rules file is a table with the columns text, read_as and label:

  wd,withdrawal,              reads "wd" as "withdrawal"
  upi,upi,                    protects "upi" from spelling correction
  paytm,,INSTANT_WITHDRAWAL   gives this label to any text that has "paytm"

With --model alone, the model's rules are printed as such a table.
"""

from pathlib import Path

from absl import flags

from .._core import messages
from .._core.output import csv_line, terminal_safe
from ..errors import InputError
from . import model_io, options


def define(values: flags.FlagValues) -> None:
    """Define the flags of `edit`."""
    options.define_model(values)
    options.define_text(values, "rules", None, "A table of rules, which replace the model's own.")
    options.define_text(values, "encoding", None, options.READING_HELP["encoding"])
    text = "--noselect turns sentence selection off, so that the model reads each text whole."
    flags.DEFINE_bool("select", None, text, flag_values=values)
    model_io.define_output(values, "The .keras file to write the changed model to.")


def main(values: flags.FlagValues, arguments: list[str]) -> None:
    """Write the changed model, or print its rules if nothing is to be changed."""
    options.refuse_arguments(arguments)
    options.check_model(values)
    is_changed = values.rules is not None or values.select is not None
    if is_changed and not values.output:
        raise InputError("--output is missing. Name the .keras file to write the changed model to.")
    if values.output and not is_changed:
        raise InputError("There is nothing to change. Add --rules=FILE or --noselect.")
    if values.output and Path(values.output).exists() and not values.overwrite:
        raise InputError(f"{values.output} exists. Choose another --output, or add --overwrite.")

    from ..data.rules_file import Rule, read_rules
    from ..inference.model_file import save_edited

    rules = None if values.rules is None else read_rules(values.rules, options.read_options(values))
    predictor = options.load_model(values.model)
    if is_changed:
        edited = predictor.edited(rules, values.select)
        save_edited(edited, values.model, values.output)
        messages.note(f"wrote {values.output}, which has {len(edited.rules.rows):,} rules")
        return
    for row in (Rule._fields, *predictor.rules.rows):
        print(terminal_safe(csv_line("" if cell is None else cell for cell in row)))
