"""What the experiments share: data sets, peers, resuming, and filling the docs."""
