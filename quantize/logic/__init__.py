"""The search for a logic graph: the target's own lookup tables, over the bits of the input codes."""
