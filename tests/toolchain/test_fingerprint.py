import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from burnish.errors import BurnishError
from burnish.toolchain.dependencies import parse_rule
from support import write
from tuning import experiment_of

SUBJECT = {
    "sources": "main.c",
    "flags": "-O2 '-Imy headers'",
    "run": "{exe} input",
    "compiler": "./cc",
}


@pytest.fixture
def files():
    write("main.c", '#include "used.h"\nint main(void) { return N; }\n')
    for name in ["my headers/used.h", "my headers/unused.h", "input", "other"]:
        write(name, "#define N 0\n")
    write("cc", '#!/bin/sh\nexec gcc "$@"\n').chmod(0o755)
    return SUBJECT


@pytest.mark.parametrize(
    ("name", "matters"),
    [
        ("main.c", True),
        ("my headers/used.h", True),
        ("input", True),
        ("cc", True),
        ("my headers/unused.h", False),
        ("other", False),
    ],
)
def test_a_run_rests_on_the_content_of_what_it_reads(files, name, matters):
    before, text = experiment_of(files).run, Path(name).read_text()
    os.utime(name)
    assert experiment_of(files).run == before
    write(name, text + "\n")
    assert (experiment_of(files).run != before) == matters
    write(name, text)
    assert experiment_of(files).run == before


def test_a_file_that_a_workload_redirects_to_is_no_input(files):
    subject = files | {"run": "{exe} input > out.txt 2>logs/errors"}
    Path("logs").mkdir()
    before = experiment_of(subject).run
    for name in ["out.txt", "logs/errors"]:
        write(name, "left by a run by hand")
    assert experiment_of(subject).run == before


def test_a_workload_past_the_limit_is_refused_before_it_is_read(files):
    os.truncate("input", 1 << 40)
    with pytest.raises(BurnishError, match=r"input, the workload .* more than .* 16 GiB"):
        experiment_of(files)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sources": "absent.c"}, "absent.c: no such file"),
        ({"flags": "-O2"}, "(?s)compiling main.c.*used.h: No such file"),
        ({"compiler": "gcc-0"}, "`gcc-0` could not be started"),
        ({"sources": "input"}, "not a C or C\\+\\+ source"),
    ],
)
def test_set_up_errors_come_before_any_job(files, change, message):
    with pytest.raises(BurnishError, match=message):
        experiment_of(files | change)


@given(st.lists(st.text("ab /#$é.", min_size=1, max_size=6), max_size=5))
def test_make_rules_are_read_back(names):
    escaped = (name.replace(" ", r"\ ").replace("#", r"\#").replace("$", "$$") for name in names)
    assert parse_rule("x: " + " \\\n ".join(escaped) + "\n") == names
