"""Measures a trained model. Read the modules in this order:

experiment   trains on a split and tests under noise; `sweep` does that for a grid of settings
breakdown    makes a run's tables, with `scores`, `baselines`, `comparison` and `targets`
run_folder   stores those tables; `run_page` and `wording` make the report from them
statistics   means and intervals over several runs
labelling    chooses the rows to check, or to label next
"""
