"""Distillation: a slow teacher labels many texts, and a fast student learns from them.

teacher      chooses a teacher: an ensemble of `members`, weighed on held-out rows
dataset      builds its data set, from the user's texts, `augmentation` and `general_text`
student      trains the student. Its `distil` runs the three steps.

`oracle` asks a costly teacher of the user's own, and `class_names` makes up for missing labels.
"""
