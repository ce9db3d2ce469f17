"""The keys under which paths keep their variables and resources.

plan        a member or a global
plan@120    a local, declared at that byte
KEY[]       all the elements of an array
KEY.field   a field, and *KEY what a pointer leads to
KEY#7       the object that a local pointer leads to while it has that value
~plan       changes whenever a member or a global may have
?120        the value of the conditional expression at that byte
"""

import re


def of_local(name: str, start_byte: int) -> str:
    return f"{name}@{start_byte}"


def of_elements(key: str) -> str:
    return f"{key}[]"


def with_elements(key: str) -> tuple[str, str]:
    return key, of_elements(key)


def of_changes(name: str) -> str:
    return f"~{name}"


def root_name(key: str) -> str:
    """The variable that it is reached from."""
    return re.split(r"[@#.\[]", key.lstrip("*"))[0]


def is_within_a_local(key: str) -> bool:
    """And not behind a pointer, where a function that is called could reach it."""
    return "@" in key and "#" not in key
