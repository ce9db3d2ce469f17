"""The explorer's plots: quick enough to follow a slider, and able to say what a pointer is on."""
