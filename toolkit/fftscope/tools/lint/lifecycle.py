"""What each call of cuFFT or of the CUDA runtime does to the plans and buffers of a function."""

import re
from typing import NamedTuple

from tree_sitter import Node

from fftscope.tools.lint import argument_rules, keys
from fftscope.tools.lint.expressions import Expressions
from fftscope.tools.lint.findings import FileFindings
from fftscope.tools.lint.leaks import Leak, Loss
from fftscope.tools.lint.made import Execution, Made, Operand
from fftscope.tools.lint.members import Member, Members
from fftscope.tools.lint.paths import HELD, NO_FACTS, UNKNOWN, UNSET, Case, Cases, State
from fftscope.tools.lint.plan_arguments import read_plan
from fftscope.tools.lint.source_file import HANDLE_TYPE, SourceFile
from fftscope.tools.lint.syntax import child, line_of, short_text, text_of, uncast
from fftscope.tools.lint.values import ZERO, Unknowns, Value
from fftscope.tools.lint.variables import Place

PLANNER = re.compile(r"cufft(?:Xt)?(Make)?Plan(?:([123])d|Many(?:64)?)")


class Loop(NamedTuple):
    entered: int  # the number of unknowns that had been made by then
    plans: list[Made]  # whose arguments it does not change
    destroyed: set[Made]


class FileContext(NamedTuple):
    """What the functions of one file share."""

    file: SourceFile
    unknowns: Unknowns
    findings: FileFindings
    members: Members
    plans: dict[int, Made]  # by the offset of the call
    in_macros: set[str]  # the names that a macro releases
    keeps_nothing: dict[int, bool]  # by the id of a parameter
    sees_host_memory: bool


class Lifecycle(Expressions):
    def __init__(self, context: FileContext, owner: str) -> None:
        super().__init__(context.file, context.unknowns, owner)
        self.context, self.findings, self.members = context, context.findings, context.members
        self.sees_host_memory = context.sees_host_memory
        self.visited: set[int] = set()  # the offsets of the calls that were followed
        self.planned_every_time: list[tuple[Member, Made]] = []
        self.leaks: list[Leak] = []
        self.loops: list[Loop] = []
        # Those that die with a local, and whether it is a parameter.
        self.owned: dict[str, bool] = {}
        self.statuses: dict[int, tuple[str, int]] = {}  # each call's function and line
        self.reached_releases: set[int] = set()
        self.runs_both_precisions = False
        self._made: dict[int, Made] = {}

    def note_escape(self, name: str) -> None:
        self.members.escaped.add(name)

    def overwrite(self, place: Place, value: Value, line: int) -> None:
        cases = self.paths.resources[place.key]
        plan = next((case.made for case in cases if case.made and case.made.is_plan), None)
        if plan and value.statuses:
            message = (
                f"The status that cuFFT returns is assigned to {plan.name}, which replaces the "
                "handle. The plan is lost, and later calls are given the status in its place."
            )
            self.findings.add("unknown_handle", line, message)
        is_cleared = value.constant is not None and not any(
            case.state in (*HELD, State.UNKNOWN) for case in cases
        )
        self.paths.resources[place.key] = UNSET if is_cleared and not place.is_element else UNKNOWN

    def lose(self, key: str, loss: Loss, line: int) -> None:
        for case in self.paths.resources.get(key, ()):
            if case.made and case.state in HELD:
                is_bare, is_parameter = case.state == State.CREATED, self.owned.get(key, False)
                self.leaks.append(
                    Leak(case.made, loss, line, is_bare, is_parameter, case.spared_at)
                )

    def status_of(self, node: Node, name: str, is_wanted: bool = True) -> Value:
        if is_wanted:
            self.statuses[node.start_byte] = name, line_of(node)
        status = self.unknowns.new().but(statuses=frozenset((node.start_byte,)))
        self.status_questions.add(status.samples)
        return status

    def pointed_to(self, node: Node) -> tuple[Place | None, str]:
        """The variable in `&plan`, or `*plan` for a pointer, and how it is written."""
        node = uncast(node)
        if node.type == "pointer_expression" and text_of(child(node, "operator")) == "&":
            inner = child(node, "argument")
            return self.place(inner), short_text(inner and uncast(inner))
        is_moved = node.type == "binary_expression"
        if not (base := self.place(child(node, "left") if is_moved else node)):
            return None, ""
        declared = self.declaration_of(base)
        if is_moved or (declared and declared.is_array):
            return base._replace(key=keys.of_elements(base.key), is_element=True), short_text(node)
        return self.behind(base), f"*{short_text(node)}"

    def _member(self, place: Place) -> Member:
        if place.is_direct:
            return Member(place.name, self.owner, True)
        root = self.local_named(keys.root_name(place.key))
        return Member(place.name, root.declared.type if root else "", False)

    def _own(self, place: Place, made: Made) -> None:
        if not place.local:
            if made not in (known := self.members.made[self._member(place)]):
                known.append(made)
            return
        declared, is_parameter = place.local.declared, place.local.is_parameter
        is_plain = declared.pointers == (0 if made.is_plan else 1)
        is_whole = (declared.is_array or declared.is_vector) == place.is_element
        is_shared = (
            declared.is_static
            or declared.is_reference
            or (is_parameter and place.is_element)
            or place.key in self.shared
            or place.name in self.context.in_macros
        )
        is_known = not made.is_plan or declared.type == HANDLE_TYPE
        if (
            is_plain
            and is_whole
            and is_known
            and not is_shared
            and (made.is_plan or not is_parameter)
        ):
            self.owned[place.key] = is_parameter

    def _begin(self, place: Place, made: Made, state: State, status: Value) -> None:
        failed, held = Case(State.FAILED, made), Case(state, made)
        made_cases: Cases = {
            held: frozenset({(status.samples, False)}),
            failed: frozenset({(status.samples, True)}),
        }
        if place.is_element:  # one failure says nothing of the other elements
            earlier = self.paths.resources.get(place.key, {})
            types = {case.made.type for case in earlier if case.made and case.made is not made}
            made.type = made.type if types <= {made.type, None} else None
            made.arguments = made.arguments if not types else None
            made.nbytes = made.nbytes if not types else None
        self.paths.resources[place.key] = made_cases

    def _replace_what_it_holds(self, place: Place, line: int) -> None:
        state = self.paths.certain(place.key)
        if state in HELD and not place.is_element:
            self.lose(place.key, "replaced", line)

    def _made_at(self, node: Node, name: str, is_plan: bool) -> Made:
        """One for each call, however often a loop is followed."""
        return self._made.setdefault(node.start_byte, Made(line_of(node), name, is_plan))

    def create(self, node: Node, given: list[Node]) -> Value:
        status, (place, name) = self.status_of(node, "cufftCreate"), self.pointed_to(given[0])
        if place:
            made = self._made_at(node, name, is_plan=True)
            self._replace_what_it_holds(place, made.line)
            if place.local:
                self._own(place, made)
            self._begin(place, made, State.CREATED, status)
            self._give_handle(place)
        return status

    def _give_handle(self, place: Place) -> None:
        if not place.is_element:
            self.paths.variables[place.key] = self.unknowns.new()

    def plan(self, node: Node, given: list[Node], function: str) -> Value:
        planner = PLANNER.fullmatch(function)
        takes_handle, rank = bool(planner and planner[1]), int(planner[2] or 0) if planner else 0
        place, name = (
            (self.place(given[0]), short_text(given[0]))
            if takes_handle
            else self.pointed_to(given[0])
        )
        made = self._made_at(node, name, is_plan=True)
        made.arguments, made.type = read_plan(self, self.findings, given, rank, function, made.line)
        for size_pointer in given[-2:] if takes_handle else ():
            self.value(size_pointer)
        self.context.plans[node.start_byte] = made
        argument_rules.check_plan(self.findings, made)
        status = self.status_of(node, function)
        if not place:
            return status
        cases = self.paths.resources.get(place.key, UNKNOWN)
        made.has_callback |= any(case.made.has_callback for case in cases if case.made)
        if not takes_handle:
            is_first = place.key not in self.paths.resources and not (
                place.local or place.is_element
            )
            if is_first and place.is_direct and self.paths.facts.keys() <= self.status_questions:
                self.planned_every_time.append((self._member(place), made))
            self._replace_what_it_holds(place, made.line)
            self._give_handle(place)
        elif (
            not self._is_usable(place, name, function, made.line)
            or self.paths.certain(place.key) != State.CREATED
        ):
            if not place.local:
                self._own(place, made)
            if Case(State.UNKNOWN) in cases:  # another's handle, whose type is now known
                self.owned.pop(place.key, None)
                self.paths.resources[place.key] = {Case(State.LIVE, made): NO_FACTS}
            else:
                self.paths.resources[place.key] = UNKNOWN
            return status
        self._own(place, made)
        if takes_handle:  # a handle is still to be destroyed if planning fails
            self.paths.resources[place.key] = {
                (Case(State.LIVE, made) if case.state == State.CREATED else case): facts
                for case, facts in cases.items()
            }
        else:
            self._begin(place, made, State.LIVE, status)
        if self.loops and made.arguments and made.type and not place.is_element:
            loop = self.loops[-1]
            if all(value.born <= loop.entered for value in made.arguments.values):
                loop.plans.append(made)
        return status

    def _is_usable(self, place: Place, name: str, function: str, line: int) -> bool:
        state, cases = self.paths.certain(place.key), self.paths.resources.get(place.key, {})
        is_destroy = function == "cufftDestroy"
        if place.is_element and state != State.UNSET:
            return True
        if state == State.RELEASED:
            at = max(case.released_at for case in cases)
            when = "on the loop's turn before" if at >= line and self.loops else f"at line {at}"
            message = f"{name} was {'already ' if is_destroy else ''}destroyed {when}."
            self.findings.add(
                "double_destroy" if is_destroy else "use_after_destroy", line, message
            )
        elif (
            state == State.UNSET and place.local and Case(State.UNSET) in cases and len(cases) == 1
        ):
            message = f"{name} is given to {function}, but it was never created."
            situation = "failed_plan" if "MakePlan" in function else None
            self.findings.add(
                "unknown_handle", line, message, is_warning=is_destroy, situation=situation
            )
        elif state == State.CREATED and "Exec" in function:
            self.findings.add(
                "unknown_handle",
                line,
                f"{name} was created, but never planned.",
                situation="unplanned",
            )
        else:
            return True
        self.paths.resources[place.key] = UNKNOWN
        return False

    def configure(self, node: Node, given: list[Node], function: str) -> Value:
        """Any other call that takes a handle first."""
        place = self.place(given[0])
        if place and self._is_usable(place, short_text(given[0]), function, line_of(node)):
            for case in self.paths.resources.get(place.key, ()):
                if case.made and "Callback" in function:
                    case.made.has_callback = True
            if "Callback" in function and not place.local:
                self.note_escape(place.name)
        for argument in given[1:]:
            if made := self._one_made(self.value(argument).resource):
                made.is_transformed |= function == "cufftSetWorkArea"
        return self.status_of(node, function, is_wanted=False)

    def _one_made(self, key: str | None) -> Made | None:
        cases = self.paths.resources.get(key or "", UNKNOWN)
        made = {case.made for case in cases if case.state not in (State.UNSET, State.FAILED)}
        return made.pop() if len(made) == 1 else None

    def execute(self, node: Node, given: list[Node], function: str) -> Value:
        line, place = line_of(node), self.place(given[0])
        source, target = (self._operand(each, line) for each in given[1:3])
        execution = Execution(line, function, source, target)
        if place and not self._is_usable(place, short_text(given[0]), function, line):
            return self.status_of(node, function)
        plan: Made | Member | None = self._one_made(place and place.key)
        if place and not (plan or place.local or place.key in self.paths.resources):
            plan = self._member(place)
        if isinstance(plan, Member) or source.member or target.member:
            self.members.executions.append((execution, plan))
        else:
            argument_rules.check_execution(self.findings, execution, plan)
        return self.status_of(node, function)

    def _operand(self, node: Node, line: int) -> Operand:
        value, text, place = self.value(node), short_text(uncast(node)), self.place(node)
        cases = self.paths.resources.get(value.resource or "", {})
        for case in cases:
            if case.made:
                case.made.is_transformed = True
        is_single = value.resource and not value.resource.endswith("[]")
        if is_single and self.paths.certain(value.resource or "") == State.RELEASED:
            freed = max(case.released_at for case in cases)
            self.findings.add("use_after_free", line, f"{text} was freed at line {freed}.")
        if self.runs_both_precisions:  # then a pointer's type may stand for either
            value = value.but(element=None, filled_with=None)
        member = place.name if place and not (place.local or place.is_element or cases) else None
        return Operand(text, value, self._one_made(value.resource), member)

    def destroy(self, node: Node, given: list[Node]) -> Value:
        line, place = line_of(node), self.place(given[0])
        self.reached_releases.add(line)
        if place is None:
            self.hand_over(given[0])
        else:
            if not place.local:
                self.members.destroyed.add(self._member(place))
            if self._is_usable(place, short_text(given[0]), "cufftDestroy", line):
                self._release(place.key, line)
        return self.status_of(node, "cufftDestroy", is_wanted=False)

    def _release(self, key: str, line: int) -> None:
        cases = self.paths.resources.get(key, {})
        for loop in self.loops:
            loop.destroyed.update(case.made for case in cases if case.made)
        made = self._one_made(key)
        self.paths.resources[key] = {Case(State.RELEASED, made, line): NO_FACTS}

    def allocate(self, node: Node, given: list[Node], function: str) -> Value:
        status, (place, name) = (
            self.status_of(node, function, is_wanted=False),
            self.pointed_to(given[0]),
        )
        is_pitched = function == "cudaMallocPitch"
        nbytes = self.value(given[1])
        if not is_pitched:
            argument_rules.check_size(self.findings, nbytes, function, line_of(node))
        if place:
            made = self._made_at(node, name, is_plan=False)
            made.nbytes, made.nbytes_text = None if is_pitched else nbytes, short_text(given[1])
            if not self._part_from_copies(place) and place.local:
                self._replace_what_it_holds(place, made.line)
            self._own(place, made)
            self._begin(place, made, State.LIVE, status)
            if not place.is_element:
                self._point(place)
        return status

    def _part_from_copies(self, place: Place) -> bool:
        """Whether it had any. They go on pointing to the buffer that it held."""
        variables = self.paths.variables if place.key in self.paths.resources else {}
        copies = [k for k, held in variables.items() if held.resource == place.key != k]
        for key in copies:
            variables[key] = variables[key].but(resource=None, offset=None)
        return bool(copies)

    def _point(self, place: Place) -> None:
        pointer = self.blank(self.declaration_of(place))
        pointer = self.paths.variables[place.key] = pointer.but(resource=place.key, offset=ZERO)
        self.paths.resources[place.key] = {
            case: facts | {(pointer.samples, case.state == State.LIVE)}
            for case, facts in self.paths.resources[place.key].items()
        }

    def free(self, node: Node, given: list[Node]) -> Value:
        self.reached_releases.add(line_of(node))
        if key := self.value(given[0]).resource:
            self._release(key, line_of(node))
        return self.status_of(node, "cudaFree", is_wanted=False)
