import re
from pathlib import Path

from fftscope.findings import scope_names
from fftscope.findings.catalogue import catalogue
from fftscope.findings.finding import Finding
from fftscope.findings.scope_names import in_scope_names

# The causes that a scope finds, and their fixes that only lint, trace or a framework is given.
FOUND = "leak bad_handle race missing_work_area host_pointer use_after_free ignored_layout"
NOT_IN_A_SCOPE = {"by_value", "cupy", "torch", "julia", "pycuda", "nvmath"}


def test_no_fix_of_a_scope_keeps_a_name_from_c():
    for name in FOUND.split():
        cause = catalogue()[name]
        for fix in (cause.fix, *(cause.fixes[key] for key in cause.fixes.keys() - NOT_IN_A_SCOPE)):
            worded = in_scope_names(Finding(name, None, 1, 0, "", fix)).fix
            assert not re.search(r"cu(da|fft)[A-Z]|\b[23]d\b|NULL|&", worded), worded


def test_every_phrase_that_is_reworded_still_occurs():
    """Or a sentence was rewritten, and its C names now meet a cruder entry."""
    sources = Path(scope_names.__file__).parent.glob("*.*")
    texts = (path.read_text(encoding="utf-8") for path in sources if path.stem != "scope_names")
    written = re.sub(r"\\?\s+", " ", " ".join(texts))
    assert [phrase for phrase in scope_names._IN_PYTHON if phrase not in written] == []
