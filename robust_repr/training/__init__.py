"""Training: the regulariser, its penalties, the optimiser and the fitting of a text model."""
