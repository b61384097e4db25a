"""What only a whole set of recordings shows: its channels, its layout, and which of it belongs together."""
