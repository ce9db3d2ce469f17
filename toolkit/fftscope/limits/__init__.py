"""What fits in a budget, and what to change when it does not."""
