from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from burnish.config import Subject
from burnish.errors import BurnishError
from burnish.subjects.workloads import workload
from support import write

PIECES = [
    "{exe}",
    "in",
    "../up",
    "data",
    "/",
    ".",
    "*",
    "[",
    "-x=",
    "~",
    "$A",
    "é",
    *" '\"\\<>|;(#",
]


@settings(max_examples=1000)
@given(st.lists(st.sampled_from(PIECES), max_size=6).map("".join))
def test_a_line_is_refused_or_copies_only_into_its_own_folder(rest):
    for name in ["up", "base/in", "base/data/deep", "base/a.c"]:
        write(name, "")
    try:
        read = workload(Subject(sources=["a.c"], base="base"), f"{{exe}} {rest}")
    except BurnishError as error:
        assert rest in str(error)
    else:
        assert read.command.argv
        for name in [*read.files, *read.folders]:
            assert not Path(name).is_absolute() and ".." not in Path(name).parts
