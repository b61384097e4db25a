"""Runs the cases that are missing from the store, and judges the stored figures by their targets."""
