"""Which rows of a table are related, so that a random split would flatter a model."""
