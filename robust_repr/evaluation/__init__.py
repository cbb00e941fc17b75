"""Measuring a model. Read in this order:

experiment   trains on a split and tests under noise; `sweep` does that for a grid
breakdown    looks at the predictions, with `scores` and `baselines`
run_folder   stores them, with `run_page` and `wording` for the report
statistics   means and intervals over runs
labelling    which rows to check or to label next
"""
