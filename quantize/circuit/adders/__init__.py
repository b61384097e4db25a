"""From a dense layer's integer weights and biases to a graph of shared adders."""
