"""What the reading of one source file found."""

from typing import NamedTuple

from fftscope.core.callsite import CallSite
from fftscope.core.transform import Transform
from fftscope.findings.finding import Finding


class SourceText(NamedTuple):
    name: str  # as findings show it
    text: str


class ConstantPlan(NamedTuple):
    site: CallSite
    transform: Transform  # valid, and in place unless an execution shows otherwise


class FileReport(NamedTuple):
    findings: tuple[Finding, ...]  # by line, without those that a comment silences
    plans: tuple[ConstantPlan, ...]
    calls: int  # of cuFFT, in the code that was followed
    unread: tuple[str, ...]  # such as "fft.cu:12: a cuFFT call in code that could not be parsed"
    silenced: int
    has_untyped_plans: bool = False  # whose buffers cannot be judged
