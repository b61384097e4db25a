"""Anomaly detection: models that learn from normal rows alone."""
