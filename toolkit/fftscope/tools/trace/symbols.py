"""Turns offsets in a module into functions and lines, with binutils' addr2line."""

import os
import re
import shutil
import subprocess
from collections.abc import Collection
from pathlib import PurePosixPath
from typing import NamedTuple

_TOOLS = ("addr2line", "llvm-addr2line", "eu-addr2line")
_PATIENCE_SECONDS = 60
_ADDRESS = re.compile(r"^0x([0-9a-f]+)\n", re.MULTILINE)
_LINE = re.compile(r"(.+?):([1-9][0-9]*)(?::[0-9]+)?(?: \(discriminator [0-9]+\))?")
_NVCC_DRAFT = re.compile(r"^.*/(tmpxft_[^/\n]*\.cpp)(?=:[0-9])", re.MULTILINE)
_TABLES = re.compile(r"The Directory Table(.*?)The File Name Table(.*?)\n\n", re.DOTALL)
_FOLDER = re.compile(r"^ +([0-9]+)\t.*?\): (.*)$", re.MULTILINE)
_FILE = re.compile(r"^ +[0-9]+\t(?:\(\w+\)\t)?([0-9]+)\t.*?\): (.*)$", re.MULTILINE)


class Symbol(NamedTuple):
    function: str
    path: str  # empty without debug information
    line: int


def find_tool() -> str | None:
    return next(filter(None, map(shutil.which, _TOOLS)), None)


def look_up(module: str, offsets: Collection[int]) -> dict[int, list[Symbol]]:
    """For each offset its function, and then those that this was inlined into."""
    if not (tool := find_tool()):
        return {}
    asked = "".join(f"{offset:#x}\n" for offset in offsets)
    answer = _output([tool, "-a", "-f", "-i", "-C", "-e", module], asked)
    if _NVCC_DRAFT.search(answer):
        first_files = _first_files(module)
        answer = _NVCC_DRAFT.sub(lambda draft: first_files.get(draft[1], draft[0]), answer)
    parts = _ADDRESS.split(answer)[1:]
    return {
        int(address, 16): _symbols(text.split("\n"))
        for address, text in zip(parts[::2], parts[1::2], strict=True)
    }


def _first_files(module: str) -> dict[str, str]:
    """For each compiled file's name, the path of file 1 in its table of lines.

    GNU addr2line 2.40 gives file 0 where DWARF 5 means file 1, as in an inline function. Under
    nvcc, file 0 is a draft that no longer exists.
    """
    found = {}
    listing = _output(["readelf", "--wide", "--debug-dump=rawline", module])
    for folder_rows, file_rows in _TABLES.findall(listing):
        folders, files = dict(_FOLDER.findall(folder_rows)), _FILE.findall(file_rows)
        if len(files) > 1:
            (_, draft), (folder, name) = files[:2]
            found[draft] = str(PurePosixPath(folders.get("0", ""), folders.get(folder, ""), name))
    return found


def _output(command: list[str], given: str = "") -> str:
    try:
        return subprocess.run(
            command,
            input=given,
            env=os.environ | {"LC_ALL": "C"},
            capture_output=True,
            text=True,
            errors="surrogateescape",
            timeout=_PATIENCE_SECONDS,
        ).stdout
    except (OSError, subprocess.TimeoutExpired):
        return ""


def _symbols(lines: list[str]) -> list[Symbol]:
    symbols = []
    for function, place in zip(lines[::2], lines[1::2], strict=False):
        found = _LINE.fullmatch(place)
        path, line = (found[1], int(found[2])) if found and found[1] != "??" else ("", 0)
        symbols.append(Symbol("" if function == "??" else function, path, line))
    return symbols
