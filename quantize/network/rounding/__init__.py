"""From a network's real-valued weights to a fixed-point model."""
