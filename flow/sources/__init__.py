"""Reads whatever a user names as data: a table, images or recordings."""
