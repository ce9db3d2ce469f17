"""What an FFT is for: finding a known pattern in noise, through the chosen device."""
