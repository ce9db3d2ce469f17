"""The flags that several commands share. They stay text, so that one parser judges them."""

import re
from inspect import Parameter
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from typer import Argument, Option

from fftscope.core.errors import InputError


class Flag(NamedTuple):
    """How a keyword is given on the command line. With no `metavar` it is a switch."""

    help: str
    metavar: str | None = None
    type: Any = str
    spellings: tuple[str, ...] = ()  # by default the keyword's own

    def parameter(self, name: str, default: object) -> Parameter:
        """As Typer reads it from a signature."""
        spellings = self.spellings or (f"--{name.replace('_', '-')}",)
        option = Option(*spellings, metavar=self.metavar, help=self.help)
        kind, default = (self.type | None, default) if self.metavar else (bool, False)
        annotation: Any = Annotated[kind, option]
        return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


TRANSFORM = {
    "batch": Flag("How many transforms of that shape; 1 by default.", "N"),
    "kind": Flag("Complex or real data, in and out; c2c by default.", "c2c|r2c|c2r"),
    "precision": Flag("16, 32 or 64 bits a value; single by default.", "half|single|double"),
    "inplace": Flag("Write to a second buffer.", spellings=("--out-of-place",)),
}
LAYOUT = {
    "axes": Flag("The axes to transform; SHAPE is then the whole array's.", "0,2"),
    "inembed": Flag("The shape of the array that holds one input.", "SHAPE"),
    "istride": Flag("Elements from one input value to the next.", "N"),
    "idist": Flag("Elements from one input of the batch to the next.", "N"),
    "onembed": Flag("The shape of the array that holds one output.", "SHAPE"),
    "ostride": Flag("Elements from one output value to the next.", "N"),
    "odist": Flag("Elements from one output of the batch to the next.", "N"),
}
# A command gets each of these that its function has as a keyword.
SHARED = {
    **TRANSFORM,
    **LAYOUT,
    "budget": Flag(
        "Device memory free for the transform, such as 512MiB, 1.5GB or 2g. "
        "By default what is free now, that of --card, or 8 GiB when emulated.",
        "AMOUNT",
    ),
    "enforce": Flag(
        "How a budget binds on a GPU. Ballast, the default on an unused card, makes cuFFT "
        "really fail.",
        "ballast|account",
    ),
    "backend": Flag("auto takes the GPU where it works.", "auto|cufft|emulated"),
    "device": Flag("Which GPU, as fftscope devices numbers them.", "N"),
    "profile": Flag("Answer for the card that fftscope survey measured into FILE.", "FILE", Path),
    "cuda": Flag("Answer for this CUDA, such as 12.4. By default the GPU's, or 13.0.", "VERSION"),
    "cufft": Flag("Or for this cuFFT, such as 11.2.", "VERSION"),
    "card": Flag('Answer for this card and its memory, such as t4 or "RTX 4090".', "NAME"),
    "timeout": Flag("Give up on a step after this long.", "SECONDS", float),
}
FAIL_ON = Flag("With error, warnings alone exit 0.", "warning|error")
OUTPUT = Flag("Also save the result as a record.", "FILE", Path, ("--output", "-o"))
OVERWRITE = Flag("Replace FILE if it exists.")
JSON = Flag("Print one JSON object.")

Shape = Annotated[
    list[str],
    Argument(metavar="SHAPE", help="4096, 4096x4096, 256x256x256 or 2^20; slowest axis first."),
]


def shape_text(words: list[str]) -> str:
    """SHAPE comes as words, because the shell splits an unquoted 4096 x 4096."""
    for word in words:
        if word.startswith("-") and not word[1:2].isdigit():
            raise InputError(f"There is no option {word}. --help lists the options.")
        if re.fullmatch(r"(?i)[kmgt]i?b?", word):
            raise InputError(f"{word} stands alone. Join it to its number, as in 2{word}.")
    return " ".join(words)
