"""A build's program is linked again with its code moved, for the price of a plain link."""

import re
from pathlib import Path

import pytest

from burnish.config import Subject
from burnish.toolchain.kinds import open_builder
from burnish.toolchain.recipe import Recipe
from support import needs, shell, write
from tuning import case

SOURCES = ["proj/main.c", "proj/hot.c", "proj/stir.c"]


def built(compiler, flags, moves):
    subject = Subject(sources=SOURCES, compiler=compiler, flags="-g", run="{exe} 5")
    with open_builder(subject, Path(f"builds-{moves}")) as builder:
        builder.moves = moves
        return builder.build(Recipe(flags=flags)).require("the build")


def address_of_main(build):
    return int(re.search(r"(\w+) T main\n", shell(f"nm {build.program}"))[1], 16)


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [
        ("gcc", ("-O2",)),
        ("gcc", ("-O2", "-flto", "-fuse-ld=gold")),
        pytest.param("clang-19", ("-O2", "-flto"), marks=needs("clang-19")),
        pytest.param("clang-19", ("-O2", "-flto", "-fuse-ld=lld"), marks=needs("ld.lld-19")),
    ],
)
def test_moved_programs_do_the_same_elsewhere_and_the_real_one_is_untouched(compiler, flags):
    case("plain")
    plain, build = built(compiler, flags, 0), built(compiler, flags, 3)
    assert build.moves == 3 and build.digest == plain.digest
    layouts = [build.at(number) for number in range(4)]
    assert len({address_of_main(each) % 64 for each in layouts}) == 4
    assert {shell(f"{each.program} 5") for each in layouts} == {shell(f"{plain.program} 5")}


def test_lto_generates_code_once_however_often_it_is_linked():
    case("plain")
    log = Path("generated").resolve()
    real = shell("gcc -print-prog-name=lto1").strip()
    write("tools/lto1", f'#!/bin/sh\necho "$*" >>{log}\nexec {real} "$@"\n').chmod(0o755)
    subject = Subject(sources=SOURCES, flags=f"-B{Path('tools').resolve()}", writable=[str(log)])
    log.touch()
    with open_builder(subject, Path("builds")) as builder:
        builder.moves = 5
        assert builder.build(Recipe(flags=("-O2", "-flto"))).moves == 5
    assert log.read_text().count("-fwpa") == 1


def test_a_linker_map_is_that_of_the_real_link():
    case("plain")
    log = Path("map").resolve()
    log.touch()
    subject = Subject(sources=SOURCES, libs=f"-Wl,-Map={log}", writable=[str(log)])
    with open_builder(subject, Path("builds")) as builder:
        builder.moves = 3
        assert builder.build(Recipe(flags=("-O2",))).moves == 3
    assert "main" in log.read_text() and "burnish_padding" not in log.read_text()
