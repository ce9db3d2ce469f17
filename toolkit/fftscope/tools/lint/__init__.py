"""`fftscope lint`: mistakes in source code, with no GPU, compiler or run."""
