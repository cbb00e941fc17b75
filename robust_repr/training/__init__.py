"""The paper: `RobustRegularizer`, its penalties and an optimiser. It knows nothing of text."""
