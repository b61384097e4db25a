"""Chooses the checks for input that is far from everything seen in training."""
