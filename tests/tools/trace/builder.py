import subprocess
from functools import cache
from pathlib import Path

from tests.tools.trace.marks import HERE

STAND_IN = HERE / "stand_in"


class Builder:
    """Compiles programs against the stand-in, in a folder whose name has a space."""

    def __init__(self, folder):
        self.folder = folder
        self.library("libcuda.so.1", STAND_IN / "cuda.c")
        self.cufft("libcufft.so.12")
        self.runtime = self.compile("gcc", "runtime.o", "-c", "-fPIC", STAND_IN / "runtime.c")
        self.program = cache(self._program)

    def compile(self, compiler, name, *arguments):
        # The old kind of run path comes before an LD_LIBRARY_PATH that names the real libraries.
        paths = [f"-I{STAND_IN}", f"-L{self.folder}", "-Wl,--disable-new-dtags,-rpath,$ORIGIN"]
        subprocess.run([compiler, *arguments, *paths, "-o", self.folder / name], check=True)
        return self.folder / name

    def library(self, name, *arguments):
        return self.compile("gcc", name, "-shared", "-fPIC", f"-Wl,-soname,{name}", *arguments)

    def cufft(self, name, *flags):
        """With versioned symbols, like the real one."""
        versions = "-Wl,--default-symver"
        return self.library(name, STAND_IN / "cufft.c", versions, *flags, "-l:libcuda.so.1")

    def source(self, name, text):
        (self.folder / name).write_text(text)
        return self.folder / name

    def _program(self, name, flags="-g"):
        links = "-l:libcufft.so.12", "-pthread", "-ldl"
        sources = self.runtime, "-x", "c++", HERE / f"{name}.cu"
        # The stand-in computes nothing, so a pair's verdict on its values must not be its status.
        verdict = ["-Wl,--wrap=main", STAND_IN / "any_verdict.cpp"] if "pairs/" in name else []
        output = Path(name).name + flags.replace(" ", "")
        return self.compile("g++", output, *flags.split(), *sources, *verdict, *links)
