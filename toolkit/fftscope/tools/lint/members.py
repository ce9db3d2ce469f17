"""Plans and buffers that outlive a function: members, globals and the fields of structs."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from fftscope.tools.lint import argument_rules, call_names
from fftscope.tools.lint.findings import FileFindings
from fftscope.tools.lint.made import Execution, Made, Operand
from fftscope.tools.lint.source_file import Function, SourceFile
from fftscope.tools.lint.syntax import text_of
from fftscope.tools.lint.values import ZERO

_RELEASES = re.compile(r"free|destroy|delete|release|dealloc|clean|close|fini", re.IGNORECASE)
_HARMLESS = re.compile(
    r"if|for|while|switch|sizeof|free|f?printf|cuda\w+|cufft\w+|hip\w+|\w*[Cc]heck\w*"
)


class Member(NamedTuple):
    name: str
    owner: str  # the class of the method that names it, or the struct that it is reached through
    is_direct: bool


@dataclass
class Members:
    """What all the functions of a file do with them."""

    made: defaultdict[Member, list[Made]] = field(default_factory=lambda: defaultdict(list))
    executions: list[tuple[Execution, Made | Member | None]] = field(default_factory=list)
    destroyed: set[Member] = field(default_factory=set)
    escaped: set[str] = field(default_factory=set)  # by name, also if it is assigned to
    _constructed: set[Member] = field(default_factory=set)
    _unguarded: list[tuple[Member, Made, Function]] = field(default_factory=list)

    def note_planning(self, function: Function, plans: list[tuple[Member, Made]]) -> None:
        """`plans` are those that every call of the function makes."""
        if function.name == function.owner:
            self._constructed.update(member for member, _ in plans)
        elif (
            plans
            and function.name != "main"
            and not _RELEASES.search(text_of(function.body).replace("cudaFree", ""))
        ):
            self._unguarded += [(member, made, function) for member, made in plans]

    def _check_second_plans(self, findings: FileFindings) -> None:
        """Only the callers know how often a function runs, so this is a warning."""
        for member, made, function in self._unguarded:
            executes = re.search(
                rf"{call_names.EXECUTES.pattern}\s*\(\s*(?:this->)?{re.escape(member.name)}\b",
                text_of(function.body),
            )
            if member in self._constructed or executes:
                message = (
                    f"Each call of {function.name} makes a new plan in {made.name}, and does not "
                    "destroy the one before."
                )
                findings.add("leaked_plan", made.line, message, is_warning=True)

    def check(self, file: SourceFile, code: str, findings: FileFindings) -> None:
        """`code` is the file's and its header's, without comments."""
        by_name: defaultdict[str, list[Made]] = defaultdict(list)
        for member, made in self.made.items():
            by_name[member.name] += made
        known = {name: made for name, made in by_name.items() if name not in self.escaped}
        homes = {
            made: _home(file, member) for member, all_made in self.made.items() for made in all_made
        }
        for execution, plan in self.executions:
            source, target = _resolved(execution.source, known), _resolved(execution.target, known)
            if isinstance(plan, Member):
                home, plans = _home(file, plan), known.get(plan.name, [])
                plan = _one_plan(
                    [each for each in plans if homes[each] == home or not (home and homes[each])]
                )
            argument_rules.check_execution(
                findings, execution._replace(source=source, target=target), plan
            )
        destroys = Counter(
            re.findall(r"\w+", " ".join(re.findall(r"fftDestroy\s*\(([^;]*)", code)))
        )
        for member, made in self.made.items():
            if not made[0].is_plan or made[0].name.startswith("*") or member.name not in known:
                continue
            home = homes[made[0]]
            others = [
                each
                for each in self.destroyed
                if each.name == member.name and _home(file, each) not in (None, home)
            ]
            if destroys[member.name] <= (len(others) if home else 0):
                self._never_destroyed(file, member, made[0], findings)
        self._check_second_plans(findings)

    def _never_destroyed(
        self, file: SourceFile, member: Member, made: Made, findings: FileFindings
    ) -> None:
        home = _home(file, member)
        declared = file.variable(home, member.name) if home else None
        if not declared and member.is_direct and (declared := file.variable("", member.name)):
            # Another file could destroy it, unless it is static or this one is the program.
            if declared.is_handle and (declared.is_static or "main" in file.by_name):
                message = f"The plan in the global {made.name} is never destroyed."
                findings.add("leaked_plan", made.line, message, is_warning=True, situation="kept")
            return
        if declared and (declared.is_static or not declared.is_handle):
            return
        if why := self._why_here(file, member, home):
            message = f"The plan in {made.name} is never destroyed: {why}."
            findings.add("leaked_plan", made.line, message, situation="member")

    def _why_here(self, file: SourceFile, member: Member, home: str | None) -> str | None:
        """Why this file is where it would be destroyed, if it is."""
        siblings = (
            each.name
            for each in self.destroyed
            if each.owner == member.owner and each.is_direct == member.is_direct
        )
        if member.owner and (sibling := min(siblings, default=None)):
            return f"this file destroys {sibling}, but not it"
        if not member.is_direct:
            for function in file.functions:
                takes_it = any(
                    member.owner in text_of(each).split()[:2] for each in function.parameters[:1]
                )
                if (
                    takes_it
                    and _RELEASES.search(function.name)
                    and _is_self_contained(file, text_of(function.body))
                ):
                    return f"{function.name} leaves it"
            return None
        family = [*_with_bases(file, member.owner)] if member.owner else []
        destructors = [each for name in family for each in file.by_name.get(f"~{name}", ())]
        if not all(_is_self_contained(file, text_of(each.body)) for each in destructors):
            return None
        if {member.owner, home or member.owner} <= {each.owner for each in destructors}:
            return f"~{member.owner} leaves it"
        is_all_here = family and all(
            name in file.classes
            and not re.search(r"\)[\s\w]*;", _without_bodies(text_of(file.classes[name])))
            for name in family
        )
        return f"{member.owner} has no destructor that does" if is_all_here else None


def _home(file: SourceFile, member: Member) -> str | None:
    """The class that declares it, if that is in sight."""
    family = _with_bases(file, member.owner) if member.owner else ()
    return next((name for name in family if file.variable(name, member.name)), None)


def _with_bases(file: SourceFile, name: str) -> Iterator[str]:
    waiting, seen = [name], set()
    while waiting:
        if (name := waiting.pop()) not in seen:
            seen.add(name)
            yield name
            parts = file.classes[name].named_children if name in file.classes else []
            for clause in (part for part in parts if part.type == "base_class_clause"):
                bases = (each for each in clause.named_children if each.type != "access_specifier")
                waiting += (text_of(each).partition("<")[0] for each in bases)


def _without_bodies(class_text: str) -> str:
    """What is left of a method that is defined elsewhere ends in `);`."""
    depth, kept = 0, []
    for part in re.split(r"([{}])", class_text):
        depth += (part == "{") - (part == "}")
        kept += [part] if depth == 1 else []
    return "".join(kept)


def _is_self_contained(file: SourceFile, body: str) -> bool:
    """Whether it calls nothing that is out of sight and sounds as if it cleans up."""
    called = set(re.findall(r"(?<![\w.>])(\w+)\s*\(\s*(?:this|\w+)?\s*\)", body))
    return not any(name not in file.by_name and not _HARMLESS.fullmatch(name) for name in called)


def _one_plan(plans: list[Made]) -> Made | None:
    if len(plans) == 1 and plans[0].is_plan:
        plan = plans[0]
        is_constant = plan.arguments and plan.arguments.are_constant
        return plan if is_constant else replace(plan, arguments=None)
    types = {plan.type for plan in plans}
    has_callback = any(plan.has_callback for plan in plans)
    return replace(plans[0], arguments=None, has_callback=has_callback) if len(types) == 1 else None


def _resolved(operand: Operand, known: dict[str, list[Made]]) -> Operand:
    """An unknown in one function says nothing of another's, so only a constant carries over."""
    made = known.get(operand.member or "", [])
    if operand.made or len(made) != 1 or not made[0].nbytes or made[0].nbytes.unknowns:
        return operand
    return operand._replace(made=made[0], value=operand.value.but(offset=ZERO))
