"""Our recipe beside its peers on real tasks, and how well its decisions hold."""
