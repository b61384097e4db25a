"""The plots that suit any task. Those of a classifier are in `classification`."""
