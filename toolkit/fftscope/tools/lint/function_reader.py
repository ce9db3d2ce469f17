"""Follows every path through one function, and reports what is left at its ends."""

import re

from fftscope.tools.lint.leaks import report_leaks
from fftscope.tools.lint.loops import Loops
from fftscope.tools.lint.syntax import (
    line_of,
)

_MOST_CALLS_NAMED = 4


class FunctionReader(Loops):
    def follow(self) -> None:
        function = self._function
        executions = (re.search(rf"cufftExec[{letters}]2", self._code) for letters in ("RC", "DZ"))
        self.runs_both_precisions = all(executions)
        self._declare_parameters(function)
        if self._in_turn(function.body.named_children) and not self.is_cut_short:
            self._leave("end", function.body.end_point[0] + 1)
        leaks = self.leaks
        if self.is_cut_short:  # its clean-up may be in what is missing
            leaks = [leak for leak in leaks if leak.loss in ("replaced", "next turn")]
        first_line, is_main = line_of(function.body), function.name == "main"
        report_leaks(self.findings, leaks, self._code, first_line, self.reached_releases, is_main)
        self._report_unchecked()
        self.members.note_planning(function, self.planned_every_time)

    def _report_unchecked(self) -> None:
        calls = [
            call for key, call in sorted(self.statuses.items()) if key not in self.read_statuses
        ]
        if calls:
            named = ", ".join(f"{name} (line {line})" for name, line in calls[:_MOST_CALLS_NAMED])
            more = (
                f" and {len(calls) - _MOST_CALLS_NAMED} more"
                if len(calls) > _MOST_CALLS_NAMED
                else ""
            )
            self.findings.add(
                "unchecked_status", calls[0][1], f"Nothing checks the status of {named}{more}."
            )
