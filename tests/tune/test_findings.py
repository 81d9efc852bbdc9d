"""Programs that time themselves, and what the findings say of a gain."""

from pathlib import Path

import pytest

from burnish.errors import BurnishError
from burnish.measure.self_timed import benchmarks_in
from burnish.report.page import render
from burnish.tune.budget import Clock
from burnish.tune.findings import time_by_part
from burnish.tune.stages.baseline import establish
from support import needs, shell, write
from tuning import TWO_BUILDS, bench_of, c_program, case, experiment_of, tune

BENCHMARKS = """
    #include <benchmark/benchmark.h>
    #include "proj/hot.h"
    static void Churn(benchmark::State &state) { for (auto _ : state) churn(state.range(0)); }
    static void Idle(benchmark::State &state) { for (auto _ : state) for (volatile int i = 0; i < 999; i++) {} }
    BENCHMARK(Churn)->Arg(1)->Arg(4);
    BENCHMARK(Idle)->Unit(benchmark::kMicrosecond);
    BENCHMARK_MAIN();
"""


@needs("/usr/include/benchmark/benchmark.h")
def test_google_benchmark_is_scored_by_each_of_its_benchmarks():
    case("plain")
    write("bench.cpp", BENCHMARKS)
    subject = {"sources": ["bench.cpp", "proj/hot.c", "proj/stir.c"], "libs": "-lbenchmark"}
    summary = tune(
        subject | {"run": ["{exe}", "{exe} --benchmark_format=json --benchmark_filter=Churn/1"]},
        **TWO_BUILDS | {"space": {"pgo": False}},
    )
    ratios = {name: each["ratio"] for name, each in summary["best"]["parts"].items()}
    assert list(ratios) == [
        *(f"workload 1: {name}" for name in ["Churn/1", "Churn/4", "Idle"]),
        "workload 2: Churn/1",
    ]
    assert summary["best"]["ratio"] > 1.2 and ratios["workload 1: Churn/4"] > 1.2
    assert "Churn/4" in summary["text"] and "only the exit status" in summary["text"]
    for form in ["format=csv", "color=true"]:
        program = f"results/tune/it/{summary['best']['binary']}"
        printed = shell(f"{program} --benchmark_{form} --benchmark_min_time=0.001")
        assert list(benchmarks_in(printed.encode()).cpu_s) == ["Churn/1", "Churn/4", "Idle"]


def test_the_cost_of_sampling_is_not_put_down_to_the_kernel():
    baseline, _ = establish(experiment_of(case("plain") | {"run": "{exe} 9000"}), 2, Clock())
    assert baseline.spent.out_of_reach.get("the kernel", 0) < 0.12


def test_every_printed_number_counts():
    body = 'puts("read took 2 ms\\nwrite took 8 ms\\nwrite took 4 ms");'
    with bench_of(body, prints={"pattern": r"took (\S+)"}) as (bench, _):
        (reading,) = bench.measure(bench.baseline)
    assert reading.printed == pytest.approx(4)
    assert reading.parts == {"read took": 2, "write took": 8, "write took (3)": 4}


def test_a_program_that_runs_for_a_fixed_time_is_not_judged_by_the_clock():
    body = """
        long count = 0;
        for (clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end; count++)
            for (int i = 0; i < 9999; i++) __asm__("");
        printf("count %ld\\n", count);
    """
    with pytest.raises(BurnishError, match=r"runs for a fixed time.*--prints"):
        tune({"sources": c_program(body), "ignore": "^count"}, **TWO_BUILDS)


def test_the_findings_account_for_the_time_and_the_gain():
    # The kernel makes the random bytes, and LTO inlines `stir`.
    subject = case("plain") | {"run": "{exe} 9000 && head -c 6M /dev/urandom | wc -c"}
    summary = tune(subject, **TWO_BUILDS | {"budget": "6 builds", "space": {"pin": "-flto"}})
    best, parts = summary["best"], {part.name: part for part in time_by_part(summary, 10)}
    assert sum(part.before for part in parts.values()) == pytest.approx(1)
    assert sum(part.after for part in parts.values()) == pytest.approx(
        1 / best["ratios"]["time"]["ratio"]
    )
    (host,) = (part for part in parts.values() if "stir" in part.inlined)
    assert host.inlined["stir"] > 0.1 and host.gain > 0.1 and "the kernel" in parts
    assert "stir" not in parts and f"Gain      most in {host.title}" in summary["text"]
    assert 1 < best["shares"][0]["ratio"] <= best["ratio"]
    assert summary["layouts"] == 4 and "Baseline  cc -O2\n" in summary["text"]
    assert len(summary["text"].splitlines()) <= 19
    page = render("", [Path("results/tune/it/summary.json")], Path("figures"))
    assert "Where the time goes" in page and "<title>stir: " in page and "CPU time (ms)" in page


def test_a_gain_that_is_only_a_lucky_place_in_memory_is_not_confirmed():
    """The candidate is quick only while `main` lies where it was first linked."""
    body = """
        #ifdef __OPTIMIZE__
        extern char _init;
        if ((char *)main - &_init < 300) return puts("done") < 0;
        #endif
        usleep(8000), puts("done");
    """
    settings = {
        "budget": "10 builds",
        "objectives": "time",
        "offers": False,
        "space": {"only": "-O2", "pgo": False},
    }
    summary = tune({"sources": c_program(body), "flags": "-O0"}, **TWO_BUILDS | settings)
    assert max(trial.ratios["time"] for trial in summary["trials"]) > 2
    assert summary["layouts"] == 6 and summary["verdict"] == "no gain"
