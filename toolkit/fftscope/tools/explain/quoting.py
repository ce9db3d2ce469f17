"""Tells a message that was printed from source code that only mentions it."""

import re
from functools import lru_cache

from fftscope.tools.explain.patterns import squeezed_pattern
from fftscope.tools.explain.window import Window, squeeze

_CONTEXT = 100
_ZEROS = str.maketrans("123456789", "000000000")
_QUALIFIER = r"(?:[a-z_]{1,20} (?:\.|::)){0,4}"

# Each is tried on the text next to the mention, squeezed so that wraps make no difference.
_OPERAND_OF = squeezed_pattern(
    rf"""(?: (?<![=]) [=!]= | /= | \.eq\. | \.ne\. | \#define | except \(? | raises \( | raise
         | (?:expect|assert)_(?:eq|ne) \( (?:[\w.]{{1,30}},)? ) ["']? {_QUALIFIER} $"""
)
_IN_A_LITERAL = squeezed_pattern(
    r"""(?: (?:printf|puts|print|println|perror|warn|warning|log\.error|logger\.error|fatal|skip
              |(?:raise|throw) [\w.:]{1,40} | raisesregex) \( (?:[\w.]{1,30},)?
          | return | << | [\w)] [=!]= | match= | reason= | write \( [\w*,]{1,20} \) ,? | print\*, )
        [fr]? ["'] [^"']{0,70} $"""
)
_REPORTED = squeezed_pattern(r"(?: (?<!_) error [:(]? | failed (?: [:(] | with ) | returned ) $")
_IN_A_TUPLE = squeezed_pattern(rf"if [\w.]{{1,30}} in [(\[{{] (?: [\w.]{{1,40}} ,)* {_QUALIFIER} $")
_STATEMENT_ENDS = re.compile(r"\s*;(?![a-z]| [a-z]+ing\b(?![=(.]| =))")  # but not "; aborting"
_PRINTED = squeezed_pattern(r'printf \( (?:stderr,)? "[^"]*" , "? $')
_ITEM_STARTS = squeezed_pattern(r'(?: \\n", | \[\]=\{ ) " [^"]{0,20} $')  # in C's table of messages
_ITEM_ENDS = re.compile(r'[^"]*"[,}]')
_ASSIGNED = re.compile(r'="[^"]*$')
_LITERAL_ENDS = re.compile(r'[^"]*";')
_LABEL = squeezed_pattern(rf"(?: case \(? {_QUALIFIER} ) $")
_STATEMENT = squeezed_pattern(rf"(?: return | [\w)]= | \? [\w.]{{1,40}} : ) {_QUALIFIER} $")
_TABLE_KEY = squeezed_pattern(r"""(?: [{,] | ^ ) (?:0x)? [0-9a-f]{1,2} (?: : | => ) ["']? $""")
_CODE_FOLLOWS = squeezed_pattern(
    r"""[=!]=(?!=) | =(?:0x[0-9a-f]+|\d+) (?: , | \} | cufft_ ) | =>
      | ["'] (?:not)? in (?: str\( | repr\( | e\. | msg | message | err )
      | ["']? (?: was not declared | is undefined | undeclared | not handled | has not been decl
                 | is not a member )
      | : return | \) (?: \{ | return | then ) | , ["'] cufft_ | ["'] , ["'] cufft_"""
)
_COMPILER = squeezed_pattern(
    r"""(?: undeclared identifier | did you mean | enumeration values? | has no attribute )
        ["'] (?: [\w"',]{0,80} ) $"""
)
_COMMENT = re.compile(r"(?:^(?:-+> ?|❱ ?)?\d+ (?:.* )?#|[;:)] #|(?:^|[ ;])(?://|/\*)) ")
_PID_MARK = re.compile(r"==\d+==$")  # how Valgrind and the sanitizers begin a line

_DENIAL = re.compile(r"\b(?:no|without|zero) \Z")
_NO_ERROR = re.compile(
    r"(?: code)?[ :=(]{1,3}"
    r"(?:(?:0|none|ok|success|cufft_success|no error)\b(?![.:/%-])|\d\.\d|\de-\d|checking|handl)"
)


def is_printed_error(window: Window, start: int, end: int) -> bool:
    """False for source code, "no cuFFT error", "cuFFT error: 0", and a test's tolerance."""
    is_bare = squeeze(window.lower[start:end]).rstrip(":") == "cuffterror"
    is_nil = is_bare and _NO_ERROR.match(window.after(end, 30))
    is_denied = _DENIAL.search(window.before(start, 9))
    return not (is_nil or is_denied or is_source_code(window, start, end))


def is_source_code(window: Window, start: int, end: int) -> bool:
    # No rule reads a number's value, so lines that differ only in their numbers share an answer.
    preceding, following = window.before(start, _CONTEXT), window.after(end, _CONTEXT // 2)
    return _is_source_code(preceding.translate(_ZEROS), following.translate(_ZEROS))


@lru_cache(maxsize=1024)
def _is_source_code(preceding: str, following: str) -> bool:
    before, after = squeeze(preceding), squeeze(following)
    near = before[-50:]
    if _IN_A_LITERAL.search(before) or _COMMENT.search(preceding.rpartition("\n")[2]):
        return True
    if _PRINTED.search(before) or (_ITEM_STARTS.search(before) and _ITEM_ENDS.match(after)):
        return True
    if _ASSIGNED.search(before) and _LITERAL_ENDS.match(after):
        return True
    return not _REPORTED.search(near) and bool(
        _CODE_FOLLOWS.match(after)
        or (_OPERAND_OF.search(near) and not _PID_MARK.search(near))
        or (after[:1] in (":", ")") and _LABEL.search(near))
        or (_STATEMENT_ENDS.match(following) and _STATEMENT.search(near))
        or (after[:2] in ("',", '",', "'}", '"}') and _TABLE_KEY.search(near))
        or (after[:1] == "," and _TABLE_KEY.search(near) and near[-1] != ":")
        or _IN_A_TUPLE.search(before)
        or _COMPILER.search(before)
    )
