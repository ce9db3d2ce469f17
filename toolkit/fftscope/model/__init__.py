"""What a plan costs, without asking a GPU."""
