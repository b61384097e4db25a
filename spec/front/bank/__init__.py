"""The filter bank, which sound and recordings share."""
