"""The explorer widget."""
