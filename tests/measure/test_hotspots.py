"""Where the time goes, when two builds have inlined different calls."""

from pathlib import Path

import pytest

from burnish.config import Subject
from burnish.measure.hotspots import time_spent
from burnish.measure.hotspots.inlining import matched
from burnish.measure.sandbox import local_sandbox
from burnish.report.time_figure import time_by_function
from burnish.toolchain.elf import callers, inlined_at
from burnish.toolchain.kinds import open_builder
from burnish.toolchain.recipe import Recipe
from burnish.tune.findings import sources_of_gain, time_by_part, what_to_try
from support import needs, shell, write

#: `heavy` takes three times as long as `light`. `step` is inlined by every build.
WORK = """
    static inline unsigned step(unsigned x) { return x * x % 1000003 + 7; }
    unsigned light(unsigned x) { for (int i = 0; i < 100; i++) x = step(x); return x; }
    unsigned heavy(unsigned x) { for (int i = 0; i < 300; i++) x = step(x); return x; }
"""
MAIN = """
    #include <stdio.h>
    unsigned light(unsigned), heavy(unsigned);
    __attribute__((noinline)) unsigned left(unsigned x) { for (int i = 0; i < 30000; i++) x = light(x + i); return x; }
    __attribute__((noinline)) unsigned right(unsigned x) { for (int i = 0; i < 30000; i++) x = heavy(x + i); return x; }
    int main(int argc, char **argv) { printf("%u\\n", right(left(argc))); }
"""
CALL = """
    #ifdef DIRECT
    #define call heavy
    #else
    unsigned (*volatile call)(unsigned) = heavy;
    #endif
"""


def before_and_after(main, flags, suffix=".c", change="-flto", ratio=1):
    sources = [str(write(name + suffix, text)) for name, text in [("work", WORK), ("main", main)]]
    subject = Subject(sources=sources, flags=flags)
    with open_builder(subject, Path("builds")) as builder, local_sandbox() as sandbox:
        builds = [
            builder.build(Recipe(flags=each)).require("the build") for each in [(), change.split()]
        ]
        spent = [time_spent(builder, build, sandbox) for build in builds]
    assert "-flto" not in change or not [name for name in spent[1].functions if "heavy" in name]
    return matched(*spent, *builds, ratio)


def summary_of(before, after, ratio):
    return {
        "time_spent": before,
        "time_spent_by_best": after,
        "best": {"ratios": {"time": {"ratio": ratio}}},
        "verdict": "improved",
        "objectives": ["time"],
        "search": {"generations": [], "builds": 99},
    }


@pytest.mark.parametrize("suffix", [".c", ".cpp"])
def test_with_debug_information_an_inlined_function_keeps_its_time(suffix):
    before, after, absorbed = before_and_after(MAIN, ["-O2", "-g"], suffix)
    for spent in [before, after]:
        assert list(spent.functions)[:2] == ["heavy", "light"] and "step" not in spent.functions
        assert sum([*spent.functions.values(), *spent.out_of_reach.values()]) == pytest.approx(1)
    assert not absorbed


def test_the_first_place_in_an_inlined_static_function_has_its_name_too():
    write("work.cpp", WORK), write("main.cpp", MAIN)
    shell("g++ -O2 -g -flto work.cpp main.cpp")
    size = Path("a.out").stat().st_size
    stacks = inlined_at(Path("a.out"), range(size)).values()
    assert {stack[0] for stack in stacks if "_Z5heavyj" in stack} == {"step", "_Z5heavyj"}


def test_without_it_each_goes_to_the_caller_that_took_it_in():
    before, after, absorbed = before_and_after(MAIN, ["-O2"])
    assert absorbed == {
        "left": {"light": pytest.approx(before.functions["light"], rel=0.05)},
        "right": {"heavy": pytest.approx(before.functions["heavy"], rel=0.05)},
    }
    summary = summary_of(before.model_dump(), after.model_dump() | {"absorbed": absorbed}, 2)
    parts = time_by_part(summary, 10)
    assert [part.title for part in parts[:2]] == ["right + 1 inlined", "left + 1 inlined"]
    assert sum(part.before for part in parts) == pytest.approx(1)
    assert "<title>heavy: " in time_by_function(summary).svg


def test_a_function_with_two_callers_is_divided_between_them():
    main = MAIN.replace("x = heavy(x + i)", "x = light(light(light(x + i)))")
    before, _, absorbed = before_and_after(main.replace("noinline", "noinline, flatten"), ["-O2"])
    left, right = (absorbed[name]["light"] for name in ["left", "right"])
    assert left < right and left + right == pytest.approx(before.functions["light"])


def test_a_function_that_only_became_faster_is_not_taken_for_inlined():
    main = MAIN.replace("x = heavy(x + i);", "x = i % SKIP ? x : heavy(x + i);")
    main = f"#ifndef SKIP\n#define SKIP 1\n#endif\n{main}"
    _, after, absorbed = before_and_after(main, ["-O2"], change="-DSKIP=30", ratio=3.6)
    assert after.functions["heavy"] < 0.25 and not absorbed


def test_a_call_through_a_pointer_goes_to_the_function_that_grew():
    main = MAIN.replace("= heavy(", "= call(").replace(
        "heavy(unsigned);", f"heavy(unsigned);\n{CALL}"
    )
    assert list(before_and_after(main, ["-O2"], change="-flto -DDIRECT").absorbed["right"]) == [
        "heavy"
    ]


def test_the_builds_of_a_program_that_times_itself_are_not_compared():
    before, after = (
        {"functions": {"a": a, "b": 1 - a}, "out_of_reach": {}, "samples": 9999}
        for a in [0.9, 0.75]
    )
    summary = summary_of(before, after, 1.25) | {"objectives": ["printed"]}
    assert [part[:3] for part in time_by_part(summary, 9)] == [("a", 0.75, 0.75), ("b", 0.25, 0.25)]
    assert "tuned build's time" in time_by_function(summary).svg


@needs("aarch64-linux-gnu-gcc")
@pytest.mark.parametrize("compiler", ["gcc", "aarch64-linux-gnu-gcc"])
def test_calls_forwards_and_backwards_are_found(compiler):
    write("work.c", WORK)
    write("main.c", MAIN)
    for sources in ["work.c main.c", "main.c work.c"]:
        shell(f"{compiler} -O1 {sources} -o program")
        found = callers(Path("program"))
        assert [found[name] for name in ["light", "heavy", "left"]] == [
            {"left"},
            {"right"},
            {"main"},
        ]


def test_a_librarys_busiest_functions_are_named():
    source = write(
        "main.c",
        "#include <stdlib.h>\nint main(void) { for (int i = 0; i < 4000000; i++) random(); }",
    )
    subject = Subject(sources=[str(source)])
    with open_builder(subject, Path("builds")) as builder, local_sandbox() as sandbox:
        spent = time_spent(builder, builder.build(Recipe()), sandbox).model_dump()
    assert "is still in libc.so.6 (random" in what_to_try(summary_of(spent, {}, 1))[0]


def test_a_change_that_sampling_can_explain_is_no_source_of_gain():
    def sources(samples):
        before, after = (
            {"functions": {"a": a, "b": 1 - a}, "out_of_reach": {}, "samples": samples}
            for a in [0.9, 0.89]
        )
        return [part.name for part in sources_of_gain(summary_of(before, after, 1.25))]

    assert (sources(200), sources(20_000)) == (["a"], ["a", "b"])
