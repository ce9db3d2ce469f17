"""Lint against real bugs and clean files from public repositories, and its speed on them.

python -m benchmarks.lint_corpus CORPUS.json CLONES [-v]

CORPUS.json names files by repository, commit and path, with model-labelled bugs. CLONES is a folder
with your own clone of each repository, named OWNER+NAME.
"""

import json
import subprocess
import sys
import time
from pathlib import Path, PurePosixPath

from fftscope.tools.lint.analysis import analyse
from fftscope.tools.lint.report import FileReport, SourceText

# The kinds of finding that name each kind of bug.
KINDS = {
    "never-destroyed": {"leaked_plan"},
    "early-return": {"leaked_plan"},
    "plan-in-loop": {"leaked_plan", "replanned"},
    "handle-overwritten": {"leaked_plan", "unknown_handle"},
    "plan-into-by-value-parameter": {"leaked_plan", "unknown_handle"},
    "exec-type-mismatch": {"wrong_type"},
    "uninitialised-handle": {"unknown_handle"},
    "buffer-too-small": {"buffer_too_small"},
    "size-overflow-32bit": {"int32_overflow"},
}
HEADERS = ".h", ".hpp", ".cuh", ".hh"
Sources = tuple[SourceText, SourceText | None]


def sources(entry: dict[str, str], commit: str) -> Sources:
    """The file, and its own header if the repository has just one of that name."""

    def git(*words: str) -> str:
        clone = Path(sys.argv[2], entry["repo"].replace("/", "+"))
        return subprocess.check_output(["git", "-C", clone, *words]).decode(errors="replace")

    path = PurePosixPath(entry["path"])
    listed = map(PurePosixPath, git("ls-tree", "-r", "--name-only", commit).splitlines())
    headers = [p for p in listed if p.stem == path.stem and p.suffix in HEADERS and p != path]
    texts = [SourceText(p.name, git("show", f"{commit}:{p}")) for p in (path, *headers)]
    return texts[0], texts[1] if len(texts) == 2 else None


def show(report: FileReport) -> None:
    for each in report.findings if "-v" in sys.argv else ():
        print(f"      {each.where}: {each.severity}: {each.message} [{each.kind}]")


if __name__ == "__main__":
    corpus = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))
    bugs = [(bug, sources(bug, bug["before"])) for bug in corpus["bugs"]]
    clean = [sources(entry, entry["commit"]) for entry in corpus["clean"]]
    named = []
    for bug, files in bugs:
        report, fair = analyse(*files), {bug["line"], *bug["also_lines"]}
        if any(each.line in fair and each.kind in KINDS[bug["kind"]] for each in report.findings):
            named.append(bug)
        else:
            print(f"missed: {bug['kind']} at {bug['path']}:{bug['line']} ({bug['scope']})")
        show(report)
    accused = 0
    for files in clean:
        report = analyse(*files)
        if any(each.severity == "error" for each in report.findings):
            accused += 1
            print(f"error in a clean file: {files[0].name}")
        show(report)
    local = [sum(bug["scope"] == "function" for bug in each) for each in (named, corpus["bugs"])]
    print(f"{len(named)} of {len(bugs)} bugs, and {local[0]} of the {local[1]} inside one function")
    print(f"{accused} of {len(clean)} clean files have an error")
    every = [*(files for _, files in bugs), *clean]
    rounds = []
    for _ in range(5):
        start = time.perf_counter()
        for source, _ in every:
            analyse(source)
        rounds.append(time.perf_counter() - start)
    lines = sum(source.text.count("\n") for source, _ in every)
    print(f"{lines:,} lines at {lines / sorted(rounds)[2]:,.0f} a second (median of 5)")
