"""An anomaly detector's goals, and the circuit of its centres."""
