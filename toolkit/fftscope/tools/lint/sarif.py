"""Findings as SARIF 2.1.0, which code hosts and editors show beside the source."""

import json
import os
from pathlib import Path
from typing import Any
from urllib.parse import quote

from fftscope.core.version import __version__
from fftscope.findings.catalogue import cause_of
from fftscope.findings.finding import Finding
from fftscope.tools.lint.result import LintResult

_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"


def sarif_text(result: LintResult) -> str:
    kinds = list(dict.fromkeys(finding.kind for finding in result.findings))
    problems = list(result.unread)
    if not (result.calls or result.ok):
        problems.append("No cuFFT call was seen, so nothing was checked.")
    invocation = {
        "executionSuccessful": not problems,
        "toolExecutionNotifications": [
            {"level": "error", "message": {"text": problem}} for problem in problems
        ],
    }
    driver = {"name": "fftscope", "version": __version__, "rules": list(map(_rule, kinds))}
    run = {
        "tool": {"driver": driver},
        "invocations": [invocation],
        "results": [_result(each, kinds.index(each.kind)) for each in result.findings],
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _rule(kind: str) -> dict[str, Any]:
    cause = cause_of("finding", kind)
    return {
        "id": kind,
        "shortDescription": {"text": cause.title},
        "fullDescription": {"text": cause.why},
        "help": {"text": cause.fix_for(kind)},
        "defaultConfiguration": {"level": cause.severity},
    }


def _result(finding: Finding, rule_index: int) -> dict[str, Any]:
    place = {
        "artifactLocation": {"uri": _uri(Path(finding.file or ""))},
        "region": {"startLine": finding.line},
    }
    return {
        "ruleId": finding.kind,
        "ruleIndex": rule_index,
        "level": finding.severity,
        "message": {"text": f"{finding.message} {finding.fix}"},
        "locations": [{"physicalLocation": place}],
    }


def _uri(path: Path) -> str:
    """A relative path stays so, since a code host matches it against its own checkout."""
    return path.as_uri() if path.is_absolute() else quote(os.fsencode(path.as_posix()))
