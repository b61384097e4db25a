"""Choosing the features that a front end computes, and training a model on them."""
