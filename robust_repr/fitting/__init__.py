"""Fitting a text classifier: its vocabulary, batches, callbacks and the recipe's steps."""

# Raise this when the same settings would train another model, so that sweeps do not reuse runs.
REVISION = 1
