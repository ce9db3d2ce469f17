"""Counts, shapes and amounts of memory, as people type and read them."""

import math
import operator
import re
import string
from collections.abc import Iterable
from decimal import ROUND_CEILING, ROUND_HALF_EVEN, Context, Decimal
from fractions import Fraction
from typing import SupportsIndex

from fftscope.core.errors import InputError
from fftscope.core.reading_notes import note_reading

KIB, MIB, GIB, TIB = 2**10, 2**20, 2**30, 2**40
MAX_AMOUNT = 2**50
MAX_TEXT_LENGTH = 100

_WHOLE = r"[+-]?[0-9]+(?:_[0-9]+)*"
_POWER = re.compile(rf"({_WHOLE})\s*\^\s*([0-9]+)")
_SHIFT = re.compile(r"([0-9]+)\s*<<\s*([0-9]+)")
_SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_RAISED = re.compile(rf"(2|10)([{_SUPERSCRIPTS}]+)")
_SQUARE_OR_CUBE = re.compile(r"([0-9]+) ?([²³])")
_NAMED_SHAPE = re.compile(r"(?:torch\.size|(?:tf\.)?tensorshape) ?\( ?([(\[].*[)\]]) ?\)")
_SCIENTIFIC = re.compile(r"[+-]?[0-9]+(?:\.[0-9]+)?e\+?[0-9]{1,2}")
_GROUPED = re.compile(r"[1-9][0-9]{0,2}(?:,[0-9]{3})+")
_ONE_MARK = re.compile(r"[1-9][0-9]{0,2}[,.][0-9]{3}")  # for thousands, or for a fraction
_AMOUNT = re.compile(r"(?P<number>.*?[0-9.])\s*(?P<unit>[a-z]*)")
_UNITS = {"": 1, "b": 1, "byte": 1, "bytes": 1} | {
    prefix + suffix: base**power
    for power, prefix in enumerate("kmgt", start=1)
    for suffix, base in (("", 1024), ("i", 1024), ("ib", 1024), ("b", 1000))
}


def _tidy(text: str, what: str) -> str:
    if len(text) > MAX_TEXT_LENGTH:
        raise InputError(f"The {what} is over {MAX_TEXT_LENGTH} characters long; shorten it.")
    if not text.strip():
        raise InputError(f"The {what} is empty; give a value.")
    return " ".join(text.lower().replace("**", "^").replace("−", "-").split())


def _whole_number(text: str) -> int | None:
    if re.fullmatch(_WHOLE, text):
        return int(text)
    if shift := _SHIFT.fullmatch(text):
        return int(shift[1]) << min(int(shift[2]), 64)
    if raised := _RAISED.fullmatch(text):
        text = f"{raised[1]}^{raised[2].translate(str.maketrans(_SUPERSCRIPTS, string.digits))}"
    if power := _POWER.fullmatch(text):
        base = int(power[1])
        # Any exponent past the cap is over every limit too, and 9^9999999 would take minutes.
        magnitude: int = abs(base) ** min(int(power[2]), 64)
        return -magnitude if base < 0 else magnitude
    if _SCIENTIFIC.fullmatch(text) and Fraction(text).denominator == 1:
        return int(Fraction(text))
    return None


def parse_count(value: object, what: str) -> int:
    """Read a whole number such as 4096, "90_000", "90,000", "2^20", "1<<20" or "1e6"."""
    if type(value) is int:  # searches come this way, and the protocol check below is slow
        return value
    if isinstance(value, str):
        text = _tidy(value, what)
        number = _whole_number(text.replace(",", "") if _GROUPED.fullmatch(text) else text)
        if number is not None:
            return number
        if _SQUARE_OR_CUBE.fullmatch(text):
            raise InputError(f"The {what} must be one number, and {value!r} is a square or a cube.")
    elif isinstance(value, SupportsIndex) and not isinstance(value, bool):
        try:
            return operator.index(value)
        except TypeError:  # an array has __index__, and refuses unless it holds one integer
            pass
    raise InputError(f"The {what} must be a whole number, such as 4096 or 2^20, not {value!r}.")


def parse_seed(value: object) -> int:
    seed = parse_count(value, "seed")
    if not 0 <= seed < 2**63:
        raise InputError("The seed must be from 0 to 2^63 - 1.")
    return seed


def parse_shape(value: object) -> tuple[int, ...]:
    """Read a shape such as 4096, (64, 64), "4096x4096", "512³" or "2^20", slowest axis first."""
    if isinstance(value, str):
        return _shape_from_text(value)
    if isinstance(value, Iterable) and not isinstance(value, bytes | dict | set):
        return tuple(parse_count(length, "size") for length in value)
    return (parse_count(value, "size"),)


def parse_length(text: str) -> int:
    """Read one axis, from a field that holds no more."""
    length = parse_count(text, "size")
    if reading := _power_reading([_tidy(text, "size")], (length,)):
        note_reading(reading)
    return length


def _shape_from_text(typed: str) -> tuple[int, ...]:
    text = _tidy(typed, "shape")
    named = _NAMED_SHAPE.fullmatch(text)
    # A framework wrote those commas, so they part axes.
    written = _split_axes(named[1].replace(",", ", ") if named else text, typed)
    parts = [edge for part in written for edge in _edges(part)]
    shape = tuple(parse_count(part, "size") for part in parts)
    for reading in filter(None, (_power_reading(parts, shape), _axes_reading(text, shape))):
        note_reading(reading)
    return shape


def _edges(part: str) -> list[str]:
    if found := _SQUARE_OR_CUBE.fullmatch(part):
        return [found[1]] * _SUPERSCRIPTS.index(found[2])
    return [part]


def _power_reading(parts: list[str], shape: tuple[int, ...]) -> str | None:
    """512^3 may be a cube. Powers of 2 and of 10 are how lengths are written."""
    edges: list[int] = []
    for part, length in zip(parts, shape, strict=True):
        power = _POWER.fullmatch(part)
        if power and int(power[2]) in (2, 3) and int(power[1]) > 2 and int(power[1]) != 10:
            edges += [int(power[1])] * int(power[2])
        else:
            edges.append(length)
    if len(edges) == len(shape):
        return None
    taken = f"one length, {shape[0]:,}" if len(shape) == 1 else typed_shape(shape)
    return (
        f"{'x'.join(parts)} was read as {taken}. For {len(edges)} axes, write {typed_shape(edges)}."
    )


def _axes_reading(text: str, shape: tuple[int, ...]) -> str | None:
    """Where several axes may be one length: a product, or digits in groups."""
    if len(shape) == 1:
        return None
    # Nobody means a length by (100,100) or (128,256).
    is_typical = len(set(shape)) == 1 or all(edge.bit_count() == 1 for edge in shape)
    if text[0] in "([" and _GROUPED.fullmatch(inner := text[1:-1].strip()) and not is_typical:
        length = int(inner.replace(",", ""))
    elif text.count("*") == len(shape) - 1 or _RAISED.fullmatch(text):
        length = math.prod(shape)
    else:
        return None
    return (
        f"{text} was read as {len(shape)} axes, {typed_shape(shape)}. "
        f"For one length, write {length}."
    )


def _split_axes(text: str, typed: str) -> list[str]:
    if "<<" in text and "*" in text:
        raise InputError(
            f"The shape {typed!r} is ambiguous: * may separate axes, or multiply before the shift. "
            "Write 1<<20 for one length, or 1<<10 x 1<<10 for two."
        )
    bracketed = text[0] + text[-1] in ("()", "[]")
    if bracketed:
        text = text[1:-1].strip().removesuffix(",")
    # "(256,256)" is a tuple; "1,024" may be one length or two, and so may "(1,024)".
    if re.search(r",0[0-9]" if bracketed else r"(?<![0-9])[0-9]{1,3},[0-9]{3}(?![0-9])", text):
        raise InputError(
            f"The shape {typed!r} is ambiguous: a comma may separate thousands or axes. "
            "Write 1024 for one length, or 256x256 for two."
        )
    parts = [part.strip() for part in re.split(r"[x×*,]", text)]
    if not all(parts) or any(re.fullmatch(r"[0-9]+(?: [0-9]+)+", part) for part in parts):
        raise InputError(f"Cannot read the shape {typed!r}. Write 4096, 4096x4096 or 256x256x256.")
    return parts


def parse_amount(value: object, what: str = "budget") -> int:
    """Read bytes from 1024, "512MiB", "1.5 GB" or "2g". GB is 10^9; GiB and a bare g are 2^30."""
    if isinstance(value, str):
        amount = _amount_from_text(value, what)
        if reading := _mark_reading(value, what) or _bare_reading(value, amount, what):
            note_reading(reading)
    elif isinstance(value, float) and abs(value) < float("inf"):
        amount = int(value)
    elif isinstance(value, SupportsIndex) and not isinstance(value, bool):
        amount = parse_count(value, what)
    else:
        raise InputError(f"The {what} must be bytes, or text such as '512MiB', not {value!r}.")
    if amount <= 0:
        raise InputError(f"The {what} must be at least one byte, not {value!r}.")
    if amount > MAX_AMOUNT:
        raise InputError(f"The {what} is over {format_bytes(MAX_AMOUNT)}; check its unit.")
    return amount


def _mark_reading(typed: str, what: str) -> str | None:
    """Much of the world writes 24.564 MiB for what nvidia-smi calls 24564 MiB, and the reverse."""
    match = _AMOUNT.fullmatch(_tidy(typed, what))
    if not (match and _ONE_MARK.fullmatch(number := match["number"])):
        return None
    if not 1 < _UNITS[match["unit"]] <= MIB:  # no card has a part of a byte, or thousands of GB
        return None
    unit = typed.strip()[-len(match["unit"]) :]
    whole, fraction = re.sub("[,.]", "", number), number.replace(",", ".")
    taken, mark, other = (
        (whole, "comma is a decimal mark", fraction)
        if "," in number
        else (f"about {round(float(number))}", "point separates thousands", whole)
    )
    return (
        f"The {what} {number} {unit} was read as {taken} {unit}. "
        f"If the {mark}, write {other}{unit}."
    )


def _bare_reading(typed: str, amount: int, what: str) -> str | None:
    """nvidia-smi counts in MiB. Under 1024, a result's own headline suggests GiB."""
    if not (typed.strip().isdigit() and KIB <= amount < MIB // 2):
        return None
    return f"The {what} {amount} was read as bytes. For mebibytes, write {amount}MiB."


def _amount_from_text(typed: str, what: str) -> int:
    match = _AMOUNT.fullmatch(_tidy(typed, what))
    if match and match["unit"] in _UNITS:
        number, unit = match["number"], _UNITS[match["unit"]]
        # 1,500 GB is as likely to be one and a half.
        if unit <= MIB and re.fullmatch(rf"{_GROUPED.pattern}(?:\.[0-9]+)?", number):
            number = number.replace(",", "")
        if "," in number:
            raise InputError(
                f"The {what} {typed!r} is ambiguous: a comma may be a decimal mark or separate "
                "thousands. Write it like 1.5GB or 1500MB."
            )
        if (whole := _whole_number(number)) is not None:
            return whole * unit
        if re.fullmatch(r"[+-]?(?:[0-9]+\.[0-9]*|\.[0-9]+)", number):
            if unit == 1 and Fraction(number).denominator != 1:
                raise InputError(f"The {what} {typed!r} has no unit. Write it like {number}GiB.")
            return int(Fraction(number) * unit)
    raise InputError(f"Cannot read the {what} {typed!r}. Write it like 512MiB, 1.5GB or 2g.")


def format_bytes(amount: float, *, up: bool = False, digits: int = 4) -> str:
    """Write an amount in binary units. With `up`, what is written is enough."""
    for unit, name in ((TIB, "TiB"), (GIB, "GiB"), (MIB, "MiB"), (KIB, "KiB")):
        if abs(amount) >= unit:
            scaled = Context(digits, ROUND_CEILING if up else ROUND_HALF_EVEN).divide(
                Decimal(float(amount)), unit
            )
            return f"{scaled.normalize():f} {name}"
    return f"{amount:.0f} B"


def format_need_and_budget(needed: int, budget: int) -> tuple[str, str]:
    """With as many digits as it takes for the written figures to compare as the true ones do."""
    for digits in range(4, 8):
        written = format_bytes(needed, up=True, digits=digits), format_bytes(budget, digits=digits)
        shown_need, shown_budget = (_amount_from_text(text, "amount") for text in written)
        if (shown_need <= shown_budget) == (needed <= budget):
            return written
    return f"{needed:,} bytes", f"{budget:,} bytes"


def format_seconds(seconds: float | None) -> str:
    """Write a duration, or a dash where nothing was timed."""
    if seconds is None:
        return "–"
    for unit, name in ((1.0, "s"), (1e-3, "ms")):
        if seconds >= unit:
            return f"{seconds / unit:,.{2 if seconds < 100 * unit else 0}f} {name}"
    return f"{seconds * 1e6:.{1 if seconds < 1e-5 else 0}f} µs"


def typed_shape(shape: Iterable[int] | int) -> str:
    """As it is given to a command. A lone number stays as it is."""
    return "x".join(map(str, shape)) if isinstance(shape, Iterable) else str(shape)


def format_shape(shape: Iterable[int]) -> str:
    return "×".join(map(str, shape))
