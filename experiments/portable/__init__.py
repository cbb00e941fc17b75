"""The portable export and the data pipelines: accuracy, size, agreement and start-up time."""
