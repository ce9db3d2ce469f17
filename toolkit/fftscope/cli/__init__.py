"""The `fftscope` command."""

from fftscope.cli.app import main

__all__ = ["main"]
