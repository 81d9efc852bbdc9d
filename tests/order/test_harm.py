"""No test can change the user's files, and none passes that should fail: for any kind of user."""

import csv
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from burnish.errors import BurnishError
from burnish.order.runner.outcomes import read_outcomes
from burnish.order.runner.rebuild import rebuild
from burnish.process.shell import open_shell
from support import USERS, burnish, every_user, shell, write

OBEYS = "#include <stdlib.h>\nint main(int argc, char **argv) { return system(argv[1]) != 0; }"
FORMATTER = """
    #include <glob.h>
    #include <stdio.h>
    int main(void) {
        glob_t found;
        glob("src/*.txt", 0, 0, &found);
        for (size_t i = 0; i < found.gl_pathc; i++) {
            FILE *file = fopen(found.gl_pathv[i], "w");
            if (!file) return 1;
            fputs("formatted", file), fclose(file);
        }
    }
"""
SAYS = '#include <stdio.h>\nint main(int c, char **v) { printf("right %s %d\\n", v[c - 1], getchar()); }'


def results(bundle, *options, user=()):
    return [row["result"] for row in bundle.run(*options, user=user).values()]


def spoil(source="p.c"):
    write(source, Path(source).read_text().replace("right", "wrong"))


@every_user
def test_a_file_added_later_is_not_rewritten(make_bundle, user):
    write("p.c", FORMATTER), write("src/a.txt", "a"), write("tests.txt", ".")
    bundle = make_bundle(".", sources=["p.c"])
    assert results(bundle, user=user) == ["pass"]
    write("src/b.txt", "b")
    assert results(bundle, user=user) == ["fail"]
    assert "changed src/b.txt, but is not expected to" in bundle.done.stdout
    assert shell("cat src/*") == "ab"


def test_files_too_many_to_copy_beforehand_are_copied_when_written(make_bundle):
    write("p.c", FORMATTER), write("tests.txt", ".")
    for number in range(700):
        write(f"src/{number}.txt", "x")
    bundle = make_bundle(".", sources=["p.c"])
    assert [(row["status"], row["result"]) for row in bundle.run().values()] == [("0", "pass")]
    assert shell("cat src/*") == "x" * 700


@every_user
def test_a_write_by_an_absolute_path_is_stopped_and_named(make_bundle, user):
    mine = write("mine/file", "mine").resolve()
    before = mine.stat()
    deeds = [f"echo x > {mine}", f"rm {mine}", f"chmod 0 {mine}", f"touch {mine}.new; true"]
    write("p.c", OBEYS), write("t/tests.txt", "\n".join(f"'{deed}'" for deed in deeds))
    bundle = make_bundle(".", "t/tests.txt", sources=["p.c"])
    assert results(bundle, "--jobs", "2", user=user) == ["fail"] * 4
    assert bundle.done.stdout.count(f"stopped from writing {mine}") == 4
    assert (list(mine.parent.iterdir()), mine.stat().st_ctime_ns) == ([mine], before.st_ctime_ns)


@every_user
def test_a_link_leads_to_a_copy(make_bundle, user):
    mine = write(".hidden/deep/file", "mine").resolve()
    write("p.c", OBEYS), write("t/tests.txt", "'echo x >> far; cat far'\n'rm near/file'")
    Path("t/far").symlink_to(mine), Path("t/near").symlink_to("../.hidden/deep")
    rows = make_bundle(".", "t/tests.txt", sources=["p.c"]).run(user=user).values()
    assert [(row["status"], row["result"]) for row in rows] == [("0", "pass")] * 2
    assert mine.read_text() == "mine"


def test_a_path_may_be_allowed_on_purpose(make_bundle):
    (
        write("a/p.c", OBEYS),
        write("a/logs/log", ""),
        write("a/t/tests.txt", "'echo x >> ../logs/log; touch new'"),
    )
    bundle = make_bundle("a", "t/tests.txt", sources=["p.c"], writable="logs")
    shutil.move("a", "b"), write("b/logs/log", "")
    bundle.folder = Path("b/runner")
    assert results(bundle) == ["pass"]
    assert (Path("b/logs/log").read_text(), Path("b/t/new").exists()) == ("x\n", False)


def test_a_file_in_tmp_is_compared_and_taken_away(make_bundle):
    name = f"/tmp/burnish-test-{os.getpid()}"
    write("p.c", SAYS), write("tests.txt", f"a | cat > {name}\n" * 40)
    bundle = make_bundle(".", sources=["p.c"])
    assert set(results(bundle, "--jobs", "2")) == {"pass"}
    spoil(), rebuild(bundle.folder)
    assert set(results(bundle)) == {"fail"}
    assert not Path(name).exists()


def test_a_librarys_constructor_and_destructor_are_part_of_the_test(make_bundle):
    library = """
        #include <stdio.h>
        __attribute__((constructor)) static void start(void) { if (!access("%s", 0)) remove("%s"); }
        __attribute__((destructor)) static void end(void) { puts("right"); }
        int zero;
    """
    mine = Path("mine").resolve()
    write("l.c", library % (mine, mine)), write("tests.txt", "a")
    write("p.c", "extern int zero; int main(void) { return zero; }")
    shell("gcc -w -std=gnu99 -shared -fPIC l.c -o libl.so")
    bundle = make_bundle(".", sources=["p.c"], libs=f"-L. -ll -Wl,-rpath,{Path.cwd()}")
    assert [row["mode"] for row in bundle.run().values()] == ["in-process"]
    write(mine, "mine")
    assert results(bundle) == ["fail"]
    assert f"stopped from writing {mine}" in bundle.done.stdout and mine.exists()


@every_user
def test_a_result_covers_all_that_is_written(make_bundle, user):
    lines = ["a > out", "LANG=C {exe} b > out", "c | sort > out", "d >> out", "e 2> err >&2"]
    write("p.c", SAYS), write("tests.txt", "\n".join(lines))
    bundle = make_bundle(".", sources=["p.c"])
    assert results(bundle, user=user) == ["pass"] * 5
    spoil(), burnish("rebuild", bundle.folder, user=user)
    assert results(bundle, user=user) == ["fail"] * 5
    assert "FAIL 4: out differs on line 1" in bundle.done.stdout
    assert not Path("out").exists()


@pytest.mark.parametrize(
    "now",
    [
        'fputs("wrong", fopen("out", "w"))',
        'fopen("out", "w")',
        "0",
        'fputs("right", fopen("other", "w"))',
    ],
)
def test_a_file_that_is_written_in_process_is_compared(make_bundle, now):
    program = "#include <stdio.h>\nint main(void) { %s; }"
    write("p.c", program % 'fputs("right", fopen("out", "w"))'), write("tests.txt", "a")
    bundle = make_bundle(".", sources=["p.c"])
    assert bundle.run()["1"]["mode"] == "in-process"
    write("p.c", program % now), rebuild(bundle.folder, trust=True)
    assert results(bundle) == ["fail"]
    assert not Path("out").exists() and not Path("other").exists()


def test_a_file_that_varies_leaves_the_others_checked(make_bundle):
    write("p.c", SAYS), write("tests.txt", "{exe} a >> out; echo $$ > log")
    bundle = make_bundle(".", sources=["p.c"])
    assert results(bundle) == ["pass"]
    spoil(), rebuild(bundle.folder)
    assert results(bundle) == ["fail"]


@every_user
def test_an_edited_input_is_not_recorded_from_an_edited_program(make_bundle, user):
    (
        write("p.c", SAYS),
        write("in.txt", "one"),
        write("d/1.txt", ""),
        write("tests.txt", "< in.txt\nd/*.txt"),
    )
    bundle = make_bundle(".", sources=["p.c"])
    spoil(), write("in.txt", "two"), write("d/2.txt", "")
    stale = subprocess.run([*user, "runner/run-tests"], capture_output=True, text=True)
    assert (stale.returncode, "the runner is stale" in stale.stderr) == (2, True)
    burnish("rebuild", bundle.folder, user=user)
    assert results(bundle, user=user) == ["fail", "fail"]


@pytest.fixture(scope="module")
def checkout(tmp_path_factory, make_bundle):
    base = tmp_path_factory.mktemp("checkout")
    write(base / "src/p.c", f'#include "../p.h"\n{SAYS}'), write(base / "p.h", "")
    (
        write(base / "t/tests.txt", "< in\nd/*/*.txt\n*"),
        write(base / "t/in", "1"),
        write(base / "t/d/e/1.txt", ""),
    )
    make_bundle(base, "t/tests.txt", sources=["src/*.c"])
    return base


@pytest.mark.parametrize(
    ("change", "stale"),
    [
        ("touch src/p.c t/in; echo > t/d/e/1.txt; echo > t/d/e/other; echo > t/.swap", None),
        ("rm -r src p.h", None),
        ("echo >> src/p.c", "src/p.c"),
        ("echo >> p.h", "p.h"),
        ("rm p.h", "p.h"),
        ("echo > src/new.c", "src/*.c"),
        ("cp -p t/in old; printf 2 > t/in; touch -r old t/in", "t/in"),
        ("echo >> t/tests.txt", "t/tests.txt"),
        ("echo > t/d/e/2.txt", "t/d/e/*.txt"),
        ("mkdir t/d/f", "t/d/*"),
    ],
)
def test_a_runner_knows_when_it_is_stale(checkout, change, stale):
    shutil.copytree(checkout, "copy"), shell(change, "copy")
    for _ in range(2):  # The second time, its reports lie among the tests' files.
        done = subprocess.run(["../runner/run-tests"], cwd="copy/t", capture_output=True, text=True)
        assert done.returncode == (2 if stale else 0), done.stderr
        assert not stale or f"copy/{stale} has changed" in done.stderr


@every_user
def test_wide_output_that_begins_later_is_seen(make_bundle, user):
    write(
        "p.c",
        """
        #include <stdio.h>
        #include <wchar.h>
        int main(int c, char **v) { if (getc(fopen(v[1], "r")) == 'w') wprintf(L"wide\\n"); }
        """,
    )
    write("a.txt", "narrow"), write("tests.txt", "a.txt")
    bundle = make_bundle(".", sources=["p.c"])
    write("a.txt", "wide")
    assert results(bundle, user=user) == ["fail"]


def test_a_suite_that_fails_alike_is_refused_until_the_cause_is_mended():
    write(
        "p.c",
        '#include <stdio.h>\nint main(void) { return fopen("data", "r") ? 0 : (perror("data"), 1); }',
    )
    write("tests.txt", "a\nb")
    command = "order", "p.c", "--tests", "tests.txt", "--random-orders", 0
    refused = burnish(*command, check=False, user=USERS["no-namespaces"])
    assert refused.returncode and "every test ends alike" in refused.stdout
    assert "data: No such file" in refused.stdout
    write("data", "")
    assert "Errors" not in burnish(*command, user=USERS["no-namespaces"]).stdout


def test_recording_anew_refuses_the_same(make_bundle):
    write("p.c", SAYS), write("tests.txt", "a\nb")
    bundle = make_bundle(".", sources=["p.c"])
    write("p.c", "int main(void) { __builtin_trap(); }")
    with pytest.raises(BurnishError, match="every test ends alike, with status -4"):
        rebuild(bundle.folder, "all")


def test_an_id_stays_text_in_a_spreadsheet(make_bundle):
    ids = ["=1+1", "+a", "-b", "@c", '"=2"', "'=3", "'plain", "a=b"]
    with Path("t.csv").open("w") as file:
        csv.writer(file).writerows([["name", "args"], *([name, "a"] for name in ids)])
    write("p.c", SAYS)
    make_bundle(".", "t.csv", sources=["p.c"]).run()
    with Path("outcomes.tsv").open() as file:
        assert not [row for row in csv.reader(file, delimiter="\t") if row[0][0] in "=+-@"]
    assert [row["test"] for row in read_outcomes(Path("outcomes.tsv"))] == ids


@pytest.mark.parametrize("name", ["outcomes.tsv", "junit.xml"])
def test_another_tools_report_is_kept(checkout, name):
    write(name, "mine")
    done = subprocess.run([checkout / "runner/run-tests"], capture_output=True, text=True)
    assert (done.returncode, f"{name} is in the way" in done.stderr) == (2, True)
    assert Path(name).read_text() == "mine"


def test_beneath_another_guard_the_files_are_still_safe(make_bundle):
    """A tree of processes can have only one listener, so Landlock then stands alone."""
    mine = write("mine", "mine").resolve()
    write("p.c", OBEYS), write("t/tests.txt", f"'echo x > new'\n'echo x > {mine}'")
    bundle = make_bundle(".", "t/tests.txt", sources=["p.c"])
    with open_shell(writable=[Path.cwd()]) as outer:
        said = outer.run([bundle.folder / "run-tests"]).text
    assert "1 passed, 1 failed" in said
    assert (mine.read_text(), Path("t/new").exists()) == ("mine", False)
