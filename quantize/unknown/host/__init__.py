"""The limits that the host checks on a table's values."""
