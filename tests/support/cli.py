import contextlib
import io
import sys
from types import SimpleNamespace
from unittest import mock

from fftscope.cli import main


def fftscope_command(*arguments):
    """Run the command in this process, which keeps its worker warm."""
    out, err, code = io.StringIO(), io.StringIO(), None
    with (
        mock.patch.object(sys, "argv", ["fftscope", *map(str, arguments)]),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
    ):
        try:
            main()
        except SystemExit as done:
            code = done.code
    return SimpleNamespace(code=code, out=out.getvalue(), err=err.getvalue())
