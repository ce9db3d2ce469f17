"""What the test programs say of themselves."""

import re
from pathlib import Path

HERE = Path(__file__).parent


def lines_of(name):
    return enumerate((HERE / name).read_text().splitlines(), start=1)


def line_of(name, text):
    (number,) = (n for n, line in lines_of(name) if re.search(text, line))
    return f"{Path(name).name}:{number}"


def marked(mode, name="habits.cu"):
    """The kind and line of each finding that a mode must have. A warning's kind ends in ?."""
    return {
        (kind, f"{name}:{number}")
        for number, line in lines_of(name)
        for mark in line.partition("  // <- ")[2].split(" <- ")
        if mode in mark.partition(" ")[0].split(",")
        for kind in mark.split()[1:]
    }


def found(result):
    return {
        (finding.kind + ("?" if finding.severity == "warning" else ""), finding.where)
        for finding in result.findings
    }


def modes_of(name):
    """Those for any cuFFT, and those that need the stand-in."""
    parts = (HERE / name).read_text().split("#ifndef __CUDACC__")
    return [re.findall(r"(?m)^[A-Z_]+\((\w+)", part) for part in parts]
