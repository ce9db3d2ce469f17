"""Transforms, statuses, amounts, events and records. No CUDA and no plotting."""
