"""CTest's properties, with CTest itself as the judge."""

import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from ctest_support import by_burnish, by_ctest, scripts
from support import burnish, needs, on_a_terminal, shell, write

pytestmark = needs("ctest")

PROPERTIES = {
    "passes": "true",
    "fails": "echo the message; exit 3",
    "crashes": "kill -SEGV $$",
    "will_fail": ("false", "WILL_FAIL 1"),
    "will_fail_but_passes": ("true", "WILL_FAIL 1"),
    "will_fail_but_crashes": ("kill -ABRT $$", "WILL_FAIL 1"),
    "will_fail_by_pattern": ("echo bad", "WILL_FAIL 1 FAIL_REGULAR_EXPRESSION bad"),
    "pattern_outweighs_status": ("echo good; false", 'PASS_REGULAR_EXPRESSION "x;go+d"'),
    "pattern_missing": ("echo bad", "PASS_REGULAR_EXPRESSION good"),
    "pattern_on_stderr": ("echo error >&2", "FAIL_REGULAR_EXPRESSION err"),
    "both_patterns": ("echo good bad", "PASS_REGULAR_EXPRESSION good FAIL_REGULAR_EXPRESSION bad"),
    "dot_takes_newlines": ("echo a; echo b", 'PASS_REGULAR_EXPRESSION "a.b"'),
    "dollar_is_the_very_end": ("echo a", 'PASS_REGULAR_EXPRESSION "a$"'),
    "last_line_is_ended": ("printf a", 'PASS_REGULAR_EXPRESSION "^a\\n$"'),
    "carriage_returns_go": ("printf 'a\\r\\nb'", 'PASS_REGULAR_EXPRESSION "a\\nb"'),
    "braces_are_plain": ("echo aa", 'PASS_REGULAR_EXPRESSION "a{2}"'),
    "no_digit_class": ("echo 1", "PASS_REGULAR_EXPRESSION [=[\\d]=]"),
    "backslash_in_brackets": ("printf '\\\\'", "PASS_REGULAR_EXPRESSION [=[^[\\n]]=]"),
    "bytes": ("printf '\\377\\001<&'; false", ""),
    "skipped_by_code": ("exit 77", "SKIP_RETURN_CODE 77"),
    "skipped_by_pattern": ("echo later; false", "SKIP_REGULAR_EXPRESSION later"),
    "disabled": ("false", "DISABLED 1"),
    "times_out": ("exec sleep 30", "TIMEOUT 0.3 WILL_FAIL 1"),
    "times_out_later": ("echo go; exec sleep 30", 'TIMEOUT_AFTER_MATCH "0.2;go"'),
    "folder": ('test "$(pwd -P)" = /usr', "WORKING_DIRECTORY /usr"),
    "no_folder": ("true", "WORKING_DIRECTORY /no/such/folder WILL_FAIL 1"),
    "environment": ('test "$A $B" = "1 x=y"', 'ENVIRONMENT "A=1;B=x=y"'),
    "modified": (
        'test "$A $B $C ${HOME-none}" = "0:1:2 b c none"',
        'ENVIRONMENT "A=1;B=b" ENVIRONMENT_MODIFICATION "A=path_list_append:2;A=path_list_prepend:0;'
        'B=set:x;B=reset:;C=string_append:c;HOME=unset:"',
    ),
    "badly_modified": ("true", "ENVIRONMENT_MODIFICATION A=twist:1"),
    "required_file": ("true", "REQUIRED_FILES nothing.txt"),
    "cleanup": ("rm made", "FIXTURES_CLEANUP Made"),
    "uses": ("test -f made", "FIXTURES_REQUIRED Made"),
    "setup": ("sleep 0.1; touch made", "FIXTURES_SETUP Made"),
    "broken_setup": ("false", "FIXTURES_SETUP Broken"),
    "uses_broken": ("true", "FIXTURES_REQUIRED Broken"),
    "cleans_broken": ("true", "FIXTURES_CLEANUP Broken"),
    "skipped_setup": ("exit 77", "FIXTURES_SETUP Skipped SKIP_RETURN_CODE 77"),
    "uses_skipped": ("true", "FIXTURES_REQUIRED Skipped"),
    "second": ("rm first", "DEPENDS first"),
    "first": "sleep 0.1; touch first",
    "makes_program": ("cp /bin/true later-program", "FIXTURES_SETUP Program"),
}


def test_every_verdict_is_ctests():
    build = scripts(**PROPERTIES)
    with (build / "CTestTestfile.cmake").open("a") as file:
        file.write(f"""
            add_test(no_program /no/such/program)
            add_test(passes /bin/false)
            add_test([=[odd <name> & "more"]=] /bin/true)
            add_test(made_program {build}/later-program)
            set_tests_properties(made_program PROPERTIES FIXTURES_REQUIRED Program)
            subdirs(below)
        """)
    scripts("build/below", in_subfolder='test "${PWD##*/}" = below')
    runs = [by_burnish(build, "-j4") for _ in range(2)]
    (build / "later-program").unlink()
    expected = by_ctest(build)
    assert {status for _, status in expected[0]} == {"run", "fail", "notrun", "disabled"}
    assert [run.verdicts for run in runs] == [expected] * 2
    assert by_burnish(build, "-R", "^uses$").verdicts == by_ctest(build, "-R", "^uses$")


@pytest.mark.parametrize("rule", ["RESOURCE_LOCK one", "RUN_SERIAL 1", "PROCESSORS 3"])
def test_some_tests_never_overlap(rule):
    line = "echo start >>log; sleep 0.1; echo end >>log"
    by_burnish(scripts(a=(line, rule), b=(line, rule), c=(line, rule)), "-j4")
    assert Path("build/log").read_text().split() == ["start", "end"] * 3


def test_others_run_side_by_side():
    os.mkfifo(
        scripts(a=("echo hello >pipe", "TIMEOUT 20"), b=("read word <pipe", "TIMEOUT 20")) / "pipe"
    )
    assert by_burnish("build", "-j2").returncode == 0


def test_failures_come_first_and_then_the_longest():
    note = "echo {} >>log; {}".format
    build = scripts(
        quick=note("quick", ""), slow=note("slow", "sleep 0.5"), bad=note("bad", "false")
    )
    by_burnish(build, "-j1")
    by_burnish(build, "-j1")
    assert (build / "log").read_text().split() == ["quick", "slow", "bad", "bad", "slow", "quick"]


def test_tests_that_meet_in_a_file_run_in_ctests_order():
    build = scripts(
        writes="sleep 0.2; echo 1 >handed",
        reads="grep 1 handed && rm handed",
        one="echo a >scratch; sleep 0.2; grep a scratch",
        other="echo b >scratch; sleep 0.3; grep b scratch",
    )
    for _ in range(2):
        done = by_burnish(build, "-j4")
        assert done.returncode == 0 and "FAILED" not in done.stdout
        assert re.search("writes, reads use .*handed", done.stdout)
        assert re.search("one, other use .*scratch", done.stdout)


def test_a_failure_shows_its_output_and_a_line_that_repeats_it():
    build = scripts(
        good="echo unwanted", bad=('echo "it is $WORD in $PWD"; false', 'ENVIRONMENT "WORD=a b"')
    )
    output = by_burnish(build).stdout
    assert f"it is a b in {build}" in output and "unwanted" not in output
    line = re.search("To repeat it: (.*)", output)[1]
    assert shell(f"{line} || true") == f"it is a b in {build}\n"


def test_new_and_removed_tests_are_noticed():
    by_burnish(scripts(a="true", b="true"))
    assert by_burnish(scripts(b="true", c="false"), "--changed").statuses == [("c", "fail")]
    assert burnish("test", "build", "--list").stdout == "b\nc\n"
    assert burnish("test", "build", "--list", "-E", "c").stdout == "b\n"


def test_a_fixture_may_leave_a_server_running():
    build = scripts(
        start=(
            "(while test ! -e stop; do echo up >state; sleep 0.05; done) >/dev/null 2>&1 &",
            "FIXTURES_SETUP S",
        ),
        use=(
            "rm -f state; until test -s state; do sleep 0.05; done",
            "FIXTURES_REQUIRED S TIMEOUT 20",
        ),
        stop=("touch stop", "FIXTURES_CLEANUP S"),
    )
    assert by_burnish(build).returncode == 0
    assert (
        "start\tit leaves a process running" in burnish("test", build, "--list", "--changed").stdout
    )


def test_the_default_timeout_is_the_projects():
    write(scripts(slow="exec sleep 30") / "DartConfiguration.tcl", "TimeOut: 1\n")
    assert "slow: timed out" in by_burnish("build").stdout


def test_a_tree_that_is_not_built_says_so():
    write("build/CTestTestfile.cmake", "add_test(unit unit_NOT_BUILT)")
    assert "has your build made it?" in by_burnish("build").stdout
    assert "has your build made it?" not in by_burnish(scripts("built", fails="false")).stdout


def test_a_terminal_gets_progress():
    command = [sys.executable, "-m", "burnish", "test", scripts(a="true", b="sleep 0.2"), "-j1"]
    assert "\r\x1b[K1 of 2" in on_a_terminal(command)


def test_an_interrupt_ends_the_tests_and_keeps_what_was_learnt():
    build = scripts(done="true", stuck="echo $$ >pid; exec sleep 60")
    run = subprocess.Popen([sys.executable, "-m", "burnish", "test", build, "-j1"])
    while not (build / "pid").exists() or not (pid := (build / "pid").read_text().strip()):
        assert run.poll() is None
        time.sleep(0.02)
    assert "another run is using" in burnish("test", build, check=False).stdout
    run.send_signal(signal.SIGINT)
    assert run.wait(20) == 130
    for _ in range(500):
        time.sleep(0.02 * Path("/proc", pid).exists())
    assert not Path("/proc", pid).exists()
    assert burnish("test", build, "--list", "--changed").stdout.split("\t")[0] == "stuck"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere"], "nowhere: no such folder or program"),
        (["."], "has no CTestTestfile.cmake; try build"),
        (["/bin/true"], "is not a GoogleTest, Catch2 or doctest program"),
        (["build", "-R", "("], "'(' is not a regular expression"),
        (["build", "-R", "z"], "leave no test"),
        (["build", "--state", "."], "holds other files"),
        (["build", "--junit", "."], "that is a folder"),
        (["empty"], "has no tests"),
        (["faulty"], "ctest cannot list the tests"),
        (["round"], "these tests wait for each other: a → b → a"),
    ],
)
def test_bad_input_gets_a_message(arguments, message):
    scripts(a="true"), scripts("empty"), write("faulty/CTestTestfile.cmake", "add_test(")
    scripts("round", a=("true", "DEPENDS b"), b=("true", "DEPENDS a"))
    done = burnish("test", *arguments, check=False)
    assert done.returncode == 1 and message in done.stdout and "Traceback" not in done.stdout


def test_a_damaged_state_is_set_aside():
    by_burnish(build := scripts(a="true"))
    (build / ".burnish/ctest/history.sqlite").write_bytes(b"not a database" * 100)
    assert by_burnish(build, "--changed").ran == {"a"}


def test_the_daily_command_does_without_what_is_slow_to_import():
    def imports(*options):
        said = burnish("test", "build", *options, env={"PYTHONPROFILEIMPORTTIME": "1"}).stdout
        assert "1 passed" in said
        return set(re.findall(r"\| +(\w+)$", said.partition("| site\n")[2], re.MULTILINE))

    scripts(a="true")
    assert not imports("-j1") & {"pydantic", "numpy", "snakemake", "rich"}
    by_ctest("build")
    slow = "argparse dataclasses hashlib json pathlib shutil socket sqlite3 subprocess tempfile"
    assert imports() & {"_sqlite3", *slow.split()} == {"_sqlite3"}


def test_ctests_own_log_is_kept():
    by_ctest(build := scripts(a="echo said by a"))
    by_burnish(build)
    assert "said by a" in (build / "Testing/Temporary/LastTest.log").read_text()


def test_what_the_caller_left_open_does_not_reach_a_test():
    build = scripts(a="test ! -e /proc/self/fd/7")
    shell(f"{sys.executable} -m burnish test {build} 7</dev/null")
