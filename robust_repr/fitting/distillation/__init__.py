"""Distillation: a slow teacher labels many texts, and a fast student learns from them.

choice       decides whether there is a teacher, and which
teacher      is an ensemble of `members`, weighted by their held-out loss
dataset      has the teacher label the user's texts, `augmentation` and `general_text`
student      trains the student and its fold models, on texts with `student_noise`
own_rows     checks that the student has learned its labelled rows

`oracle` asks a costly teacher of the user's own, and `class_names` makes up for missing labels.
"""
