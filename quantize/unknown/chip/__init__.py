"""The check that the chip makes on a front end's features."""
