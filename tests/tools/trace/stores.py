"""A trace in its two halves, for tests that come between them."""

import os
import subprocess

from fftscope.tools.trace import build
from fftscope.tools.trace.judging import summarise_stores
from fftscope.tools.trace.launch import ProgramExit, traced_environment
from fftscope.tools.trace.neighbours import OtherProcessMonitor
from tests.support.model import MODEL


def stored(command, folder):
    environment = traced_environment(os.environ, build.interposer(), str(folder))
    subprocess.run(command, env=environment, check=True)
    (path,) = folder.iterdir()
    return path


def analysed(path, neighbours=None, exit_code=0):
    summary = summarise_stores([path], neighbours or OtherProcessMonitor(), MODEL)
    return summary.result(["program"], ProgramExit(exit_code, 1.0, False), "warning")
