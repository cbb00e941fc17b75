"""Training: the regulariser, its penalties, the optimiser and the fitting of a text model."""

# Raise this when the same settings would train another model, so that sweeps do not reuse runs.
REVISION = 1
