"""See where cuFFT's memory goes and why a plan fails."""
