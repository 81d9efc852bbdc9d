"""`burnish order BUILD_DIR`, from the command line to the report."""

import json
from pathlib import Path

import pytest

from burnish.config.frameworks import SuiteOrder
from burnish.order.frameworks.chain.checking import check, discover
from burnish.order.frameworks.chain.experiment import BuildExperiment
from ctest_support import GOOGLETEST, by_burnish, by_ctest, cmake_build, scripts
from support import burnish, needs, summary_of, write, write_config

pytestmark = needs("cmake", "ninja", "g++", "/usr/include/gtest")


def test_a_build_folder_is_discovered_checked_ordered_and_timed(tmp_path):
    lists = GOOGLETEST + 'add_test([[<slow> script]] /bin/sh -c "sleep 0.2; test ! -e extra")'
    build = cmake_build(tmp_path, lists, "googletest.cpp", "state.cpp")
    expected = by_ctest(build)
    write_config(order={"build": {"build": "build", "budget": 1}})
    output = burnish("order", "build", "--strategy", "shortest").stdout
    summary = summary_of("build", "order")
    assert set(summary["failed"]) == {name for name, status in expected[0] if status == "fail"}
    assert summary["frameworks"] == {"GoogleTest": len(expected[0]) - 1} and summary["sharing"] > 5
    assert summary["path_lengths"]["shortest"] < summary["path_lengths"]["own"]
    assert "Level.OnlyAfter fails alone, and passes after Level.Raises" in output
    names = Path("results/order/build/order.txt").read_text().splitlines()
    assert sorted(names) == [name for name, _ in expected[0]]
    times = json.loads(Path("results/order/build/times.json").read_text())
    assert times[0][0] == "<slow> script"
    page = Path("results/report.html").read_text()
    assert (
        page.index("Slowest tests") < page.index("&lt;slow&gt; script") < page.index("Level.Only")
    )

    assert by_burnish(build).verdicts == expected
    assert "Nothing to be done" in burnish("order", "build", "--strategy", "shortest").stdout
    write(build / "extra", "")
    assert "rule check_tests" in burnish("run", "--dry-run").stdout


def test_the_chain_starts_afresh_when_anything_that_a_test_used_has_changed(monkeypatch):
    data = write("data/read", "1").parent.absolute()
    build = scripts(
        reads=f"cat {data}/read", lists=f"ls {data}", logs="ls; wc log; echo more >>log"
    )
    write(data / "more.cmake", "")
    with (build / "CTestTestfile.cmake").open("a") as file:
        file.write(f"\ninclude({data}/more.cmake)")

    def planned():
        return BuildExperiment.plan("suite", SuiteOrder(build="build"))

    for change in [
        lambda: None,
        lambda: write(data / "read", "2"),
        lambda: write(data / "new", ""),
        lambda: write(data / "more.cmake", "add_test(more /bin/true)"),
        lambda: monkeypatch.setenv("TZ", "Etc/GMT-3"),
        lambda: write(data / "read", "1"),
    ]:
        change()
        experiment = planned()
        assert not experiment.listed.exists()
        discover(experiment).save(experiment.listed), check(experiment, 1)
        by_burnish(build), (data / "read").touch()
        assert planned() == experiment


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--flags=-O3"], "is run as it was built"),
        (["--random-orders", "5"], "'random_orders' has no meaning with 'build'"),
        (["--strategy", "path"], "the strategy is auto, nearest or shortest"),
    ],
)
def test_options_of_a_list_of_tests_are_refused(arguments, message):
    assert message in burnish("order", scripts(a="true"), *arguments, check=False).stdout
    assert not Path("config").exists()
