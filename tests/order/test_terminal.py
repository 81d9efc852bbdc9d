"""Choosing tests, and what run-tests shows a person."""

import re
import subprocess
from pathlib import Path

import pytest

from support import on_a_terminal, write

#: It has a regcomp of its own, as grep does.
PROGRAM = """
    #include <stdio.h>
    #include <stdlib.h>
    #include <unistd.h>
    int regcomp(void) { abort(); }
    int main(int argc, char **argv) {
        printf("said %s\\n", argv[1]), fputs("complained\\n", stderr);
        return usleep(atoi(argv[1])) || argc > 2;
    }
"""


@pytest.fixture(scope="module")
def bundle(tmp_path_factory, make_bundle):
    base = tmp_path_factory.mktemp("it's")
    write(base / "p.c", PROGRAM)
    write(base / "t.csv", "name,args,status\nquick,0,0\nit's (a+b),0 x,0\nslow,200000,0\n")
    return make_bundle(base, "t.csv", sources=["p.c"])


def said(bundle, *options):
    return subprocess.run([bundle.folder / "run-tests", *options], capture_output=True, text=True)


def test_tests_are_listed_and_chosen(bundle):
    assert said(bundle, "--list").stdout == "quick\nit's (a+b)\nslow\n"
    assert said(bundle, "--list", "-R", "^(q|s)").stdout == "quick\nslow\n"
    assert not list(Path().iterdir())
    assert [(row["test"], row["mode"]) for row in bundle.run("-R", "ick").values()] == [
        ("quick", "in-process")
    ]


@pytest.mark.parametrize(
    ("pattern", "message"), [("none", "no test's id matches"), ("(", "-R (: ")]
)
def test_a_pattern_that_chooses_nothing_is_trouble(bundle, pattern, message):
    done = said(bundle, "-R", pattern)
    assert (done.returncode, message in done.stderr) == (2, True)


def test_a_failure_shows_its_output_and_how_to_repeat_it(bundle):
    done = said(bundle)
    assert re.search(r"command: +p 0 x\s+stdout:\s+said 0\s+stderr:\s+complained", done.stdout)
    assert not done.stderr
    again = subprocess.run(
        re.findall("repeat: +(.*)", done.stdout), shell=True, capture_output=True
    )
    assert b"0 passed, 1 failed" in again.stdout


@pytest.mark.parametrize("options", [[], ["--jobs", "2"], ["--mode", "process"]])
def test_a_terminal_gets_progress(bundle, options):
    screen = on_a_terminal([bundle.folder / "run-tests", *options], 1, stdout=subprocess.DEVNULL)
    assert re.search(r"\r\d of 3 tests, \d failed.*\r\x1b\[K$", screen)
