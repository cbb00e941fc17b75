"""Code that the experiments share: data sets, baselines, resuming, and writing tables to docs."""
