from pathlib import Path

import pytest

from burnish.errors import BurnishError
from burnish.toolchain.recipe import Failed
from support import write
from tuning import as_candidate, bench_of, touch

WRITE = 'fputs("%s", fopen("%s", "w"));'
NOW = "struct timespec t; clock_gettime(CLOCK_MONOTONIC, &t);"


@pytest.mark.parametrize(
    ("candidate", "reason", "detail"),
    [
        ('puts("b");', "wrong output", "stdout, line 1, is 'b', not 'a'"),
        ('puts("a"); return 1;', "wrong output", "exit status is 1, not 0"),
        ('puts("a");' + WRITE % ("x", "extra"), "wrong output", "the file extra is new"),
        ("abort();", "crashed", "signal 6"),
        ("for (;;) pause();", "hung", "still running"),
        ('for (;;) puts("flood");', "output limit", ""),
        (f"for (;;) {{ {touch(1)} }}", "memory limit", ""),
    ],
)
def test_a_misbehaving_candidate_fails_with_its_reason(candidate, reason, detail):
    limits = {"memory_limit": "64MiB", "output_limit": "1MiB"}
    with bench_of(as_candidate(candidate, 'puts("a");'), **limits) as (bench, program):
        with pytest.raises(Failed) as failed:
            bench.measure(program)
        assert bench.measure(bench.baseline)[0].time > 0
    assert failed.value.failure.reason == reason
    assert detail in failed.value.failure.detail


@pytest.mark.parametrize("line", ["{exe} 'in {é}.txt' out/a", "{exe} 'HERE/in {é}.txt' HERE/out/a"])
def test_written_files_are_compared_and_the_users_are_never_touched(line):
    original = write("in {é}.txt", "data")
    Path("out").mkdir()
    body = 'char text[9] = ""; fgets(text, 9, fopen(argv[1], "r")); fputs("spoilt", fopen(argv[1], "w"));\n'
    body += as_candidate("text[0] = 'D';") + 'fputs(text, fopen(argv[2], "w"));'
    with bench_of(body, run=line.replace("HERE", str(Path.cwd()))) as (bench, program):
        bench.measure(bench.baseline)
        with pytest.raises(Failed, match="the file out/a, line 1, is 'Data', not 'data'"):
            bench.measure(program)
    assert original.read_text() == "data"
    assert not Path("out/a").exists()


@pytest.mark.parametrize(
    "line", ["{exe} < ../data", "{exe} <../dat?", "cat ../data | {exe}", "A=1 {exe} < ../data"]
)
def test_stdin_and_pipes_with_bytes_that_are_not_text(line):
    Path("data").write_bytes(b"\xe9\0\xff")
    Path("below").mkdir()
    body = "for (int c; (c = getchar()) != EOF;) putchar(c);"
    with bench_of(body, run=line, base="below") as (bench, _):
        assert bench.expected[0].output.streams == {"stdout": b"\xe9\0\xff"}


@pytest.mark.parametrize(
    "line",
    [
        "{exe} $(cat word)$((1+2))",
        "{exe} a3 >kept # A note.\ncat kept; rm kept",
        "{exe} \\\n  a3\n",
    ],
)
def test_a_line_means_what_it_does_in_a_shell(line):
    write("word", "a")
    with bench_of("puts(argv[1]);", run=line) as (bench, _):
        assert bench.expected[0].output.streams == {"stdout": b"a3\n"}


def test_an_input_folder_is_copied_with_what_its_links_lead_to():
    write("elsewhere/far", "far\n")
    write("data/near", "near\n")
    Path("data/linked").symlink_to("../elsewhere")
    Path("data/loop").symlink_to(".")
    with bench_of("", run="{exe} data; find data -type f | sort | xargs cat") as (bench, _):
        assert bench.expected[0].output.streams == {"stdout": b"far\nnear\n"}


def test_a_program_that_prints_when_it_was_built_gives_one_output():
    with bench_of('puts(__DATE__ " " __TIME__);') as (bench, _):
        assert bench.expected[0].output.streams == {"stdout": b"Jan  1 2000 00:00:00\n"}


def test_a_baseline_that_disagrees_with_itself_stops_the_run():
    with bench_of(NOW + 'printf("ok\\ntook %ld\\n", t.tv_nsec);') as (bench, _):  # noqa: SIM117
        with pytest.raises(BurnishError, match=r"(?s)disagrees with itself.*line 2.*--ignore"):
            bench.measure(bench.baseline)


@pytest.mark.parametrize(
    "setting",
    [
        {"ignore": "^took"},
        {"filter": "grep -v took"},
        {"check": "grep -q ^ok"},
        {"check": "sh check.sh"},
    ],
)
def test_timings_can_be_left_out_of_the_check(setting):
    write("check.sh", "grep -q ^ok")
    body = NOW + 'printf("took %ld\\n", t.tv_nsec);\n' + as_candidate('puts("bad");', 'puts("ok");')
    with bench_of(body, **setting) as (bench, program):
        bench.measure(bench.baseline)
        with pytest.raises(Failed, match="wrong output"):
            bench.measure(program)


@pytest.mark.parametrize(
    ("printed", "passes"), [("1.00001 77", True), ("1.1 77", False), ("1.0 78", False)]
)
def test_tolerance_is_for_decimals_only(printed, passes):
    with bench_of(as_candidate(f'puts("{printed}");', 'puts("1.0 77");'), tolerance=0.05) as (
        bench,
        program,
    ):
        if passes:
            assert bench.measure(program)
        else:
            pytest.raises(Failed, bench.measure, program)


def test_a_printed_number_is_read_and_not_compared():
    body = as_candidate('puts("score: 2.5e1");', 'puts("score: 20");')
    with bench_of(body, prints={"pattern": r"score: (\S+)"}) as (bench, program):
        assert bench.measure(program)[0].printed == 25


@pytest.mark.parametrize(
    ("body", "setting"),
    [('puts("differ"); return 1;', {}), ('fputs("hm", stderr); return 1;', {"status": 1})],
)
def test_an_expected_status_need_not_be_zero(body, setting):
    with bench_of(body, **setting) as (bench, _):
        assert bench.expected[0].output.status == 1


@pytest.mark.parametrize(
    ("body", "setting", "message"),
    [
        ('fputs("usage: x", stderr); return 2;', {}, r"(?s)status 2.*--status 2.*usage: x"),
        ("pause();", {"timeout": "50ms"}, "raise 'timeout'"),
        ("", {"run": "{exe} < absent"}, "absent: no such file"),
        ("", {"outputs": "result.bin"}, "wrote none of the files"),
    ],
)
def test_a_broken_baseline_is_explained(body, setting, message):
    with pytest.raises(BurnishError, match=message), bench_of(body, **setting):
        pass


def test_the_profile_follows_memory_and_cpu():
    body = f"usleep(30000); {touch(32)} usleep(70000);"
    with bench_of(body) as (bench, _):
        (profile,) = bench.warm_up(bench.baseline)
    memory = [point["memory_usage"] for point in profile]
    assert min(memory[:-1]) < 8 << 20 and max(memory) > 32 << 20
    assert profile[-1]["cpu_seconds"] > 0
