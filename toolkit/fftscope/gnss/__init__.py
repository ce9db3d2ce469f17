"""GPS signals."""
