"""From probabilities to decisions: when to abstain, and which labels to doubt."""
