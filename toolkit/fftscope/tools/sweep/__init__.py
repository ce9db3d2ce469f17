"""`sweep`: memory and time over several sizes or batches."""
