"""Levers that cost something besides flags are offered, and win only when they are allowed."""

from pathlib import Path

import pytest

from burnish.measure.hotspots import TimeSpent
from burnish.toolchain.stages import HEAP_SETTINGS
from burnish.tune.offers import allocator
from support import needs, shell
from tuning import TWO_BUILDS, c_program, case, exported, shipped, tune

#: glibc gives each of these blocks back to the kernel, and takes page faults to get it again.
ALLOCATES = """
    void *(*volatile set)(void *, int, size_t) = memset;
    for (int round = 0; round < 12; round++) {
        void *blocks[20000];
        for (int i = 0; i < 20000; i++) blocks[i] = set(malloc(200 + i % 300), 1, 200);
        for (int i = 0; i < 20000; i++) free(blocks[i]);
    }
    puts("done");
"""
with_mimalloc = needs("/usr/lib/x86_64-linux-gnu/libmimalloc.so.2")


def brings_an_allocator(program):
    """Whichever has won: a library, or settings for glibc's own."""
    return "alloc" in shell(f"readelf -d {program}") or "mallopt" in shell(f"nm -D {program}")


@with_mimalloc
def test_an_allocator_is_offered_unasked_and_can_be_exported():
    settings = {"budget": "10 builds", "space": {"only": "-O3", "pgo": False}}
    summary = tune({"sources": c_program(ALLOCATES)}, **TWO_BUILDS | settings)
    offer = next(each for each in summary["offers"] if each["name"] == "allocator")
    assert not summary["best"]["libs"] and not summary["best"]["cost"]
    assert offer["ratio"] > 1.2 and "more memory" in offer["cost"] and "Offers " in summary["text"]
    assert shell(f"results/tune/it/{offer['binary']}") == "done\n"
    exported(".", which="allocator")
    assert brings_an_allocator("program")


@with_mimalloc
def test_an_offer_that_is_allowed_wins():
    summary = tune({"sources": c_program(ALLOCATES)}, **TWO_BUILDS, allow="allocator, march")
    assert summary["verdict"] == "improved" and "more memory" in summary["best"]["cost"]
    assert brings_an_allocator(Path("results/tune/it", summary["best"]["binary"]))


@pytest.mark.parametrize("library", ["-l:libmimalloc.so.2", HEAP_SETTINGS])
@with_mimalloc
def test_each_kind_of_allocator_ships_and_keeps_the_heap_from_the_kernel(library):
    counts = 'struct rusage used; getrusage(0, &used); fprintf(stderr, "%ld", used.ru_minflt);'
    subject = {"sources": c_program(ALLOCATES + counts), "flags": "-include sys/resource.h"}
    faults = []
    for libs in [(), (library,)]:
        _, build, _ = shipped(subject, "-O2", libs=libs)
        faults.append(int(shell(f"{build.program} 2>&1 >/dev/null")))
    assert faults[1] < faults[0] / 4


def test_direct_calls_within_a_shared_library_keep_its_symbols():
    build = "cc -O2 -fPIC -shared hot.c stir.c -o libhot.so && cc main.c -L. -lhot -o app"
    summary = tune(case("plain") | {"build": build}, **TWO_BUILDS, allow="binding")
    assert "LD_PRELOAD" in summary["best"]["cost"]
    exported("proj")
    assert "stir" in shell("nm -D proj/libhot.so")
    assert "stir" not in shell("readelf -r proj/libhot.so")


def test_time_in_malloc_with_no_allocator_at_hand_says_what_to_install():
    assert "libmimalloc2.0" in allocator.advice(TimeSpent(allocating=0.3), [])[0]
    assert not allocator.advice(TimeSpent(allocating=0.01), [])
