"""The specification: what the hardware must compute, bit for bit, in plain integer NumPy."""
