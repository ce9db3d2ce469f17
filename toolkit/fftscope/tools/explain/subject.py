"""Which transform failed: the one given, the one that the text states, or the code's."""

from fftscope.core.amounts import format_shape
from fftscope.core.errors import InputError
from fftscope.core.layout import LAYOUT_ARGUMENTS
from fftscope.core.transform import Transform, checked
from fftscope.model.frameworks.predict import PREDICTED_FRAMEWORKS
from fftscope.tools.explain.evidence import CollectedEvidence
from fftscope.tools.explain.log_patterns import FRAMEWORK_PATTERNS
from fftscope.tools.explain.questions import Answers
from fftscope.tools.explain.size_evidence import shape_evidence
from fftscope.tools.explain.size_parser import StatedSize
from fftscope.tools.explain.transform_traits import (
    TRAITS,
    traits_in_words,
    traits_of,
    traits_of_the_whole,
)
from fftscope.tools.fit.question import FitQuestion, pose

_KINDS = {"real", "complex", "forward_real"}
# An answer outranks a default, or a guess from words.
_OUTRANKED = {
    "real": {"complex"},
    "complex": {"real", "forward_real"},
    "oblong-only": {"one_axis", "square"},
    "batched-only": {"one_row"},
}


def take_transform(
    case: CollectedEvidence,
    stated: StatedSize | None,
    given: Transform | None,
    in_code: Transform | None,
    answers: Answers,
) -> Transform | None:
    """Add what is known of it to the evidence, and return it if it can be priced."""
    stated = stated if case.has_failure else None
    exact = given or in_code
    known = exact or (stated.transform if stated else None)
    knows_type = bool(exact or (stated and stated.has_type))
    traits = set(traits_in_words(case.prose, case.told))
    if known:
        case.evidence += shape_evidence(known)
        traits -= {"one_axis", *(_KINDS if knows_type else ())}
        traits.update(traits_of(known, knows_type=knows_type))
        # "512 points" may be the side of an image.
        if not knows_type and {"several-axes", "oblong"} & case.told:
            traits.discard("one_axis")
    if given:
        traits.update(traits_of_the_whole(given, case.told))
    for answer in answers.values():
        traits -= _OUTRANKED.get(answer, set())
    case.evidence += (piece for name, piece in TRAITS.items() if name in traits)
    if given and "complex" in traits and case.is_wrong_result and "kind" not in answers:
        case.notes.append(
            "The transform is complex, so the mistakes of real ones are left out. If it is real, "
            "give its kind (--kind)."
        )
    return exact or (_to_price(case, stated) if stated else None)


def fit_question(case: CollectedEvidence, subject: Transform, is_from_code: bool) -> FitQuestion:
    """A framework's call takes far more than its plan, so that is priced where it is known."""
    is_logged_real = any(piece.key == "log.real" for piece in case.evidence)
    if subject.kind == "c2c" and is_logged_real and not is_from_code:
        case.notes.append("The log shows a real transform, and C2C was priced. Give its --kind.")
    if case.framework in (None, "c") or is_from_code:
        return FitQuestion(subject)
    if case.framework in PREDICTED_FRAMEWORKS and subject.layout is None:
        return pose(subject, case.framework, 1, None, **dict.fromkeys(("axes", *LAYOUT_ARGUMENTS)))
    name = FRAMEWORK_PATTERNS[case.framework].reads
    case.notes.append(f"The need is cuFFT's alone. {name} may make copies, and so need more.")
    return FitQuestion(subject)


def _to_price(case: CollectedEvidence, stated: StatedSize) -> Transform | None:
    if (asked := stated.transform) is None:
        case.notes.append(f"The size on line {stated.line} is unclear. Give it with --shape.")
        return None
    if not asked.points or "half" in case.told:  # refused for its size, whatever is free
        return None
    case.notes += stated.readings
    try:
        transform = checked(asked)
    except InputError as error:
        case.notes.append(f"Line {stated.line} gives the size {format_shape(asked.shape)}. {error}")
        return None
    if not stated.has_type and "real-data" in case.told and case.is_wrong_result:
        return None  # its memory is beside the point, and would be that of a complex one
    case.notes.append(
        f"The size is from line {stated.line}; its {stated.assumed} had to be assumed."
    )
    return transform
