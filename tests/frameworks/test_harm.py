"""Tests may write in the build folder, and add files where they run. The user's files stay."""

import shutil
import time
import uuid
from pathlib import Path

from ctest_support import by_burnish, by_ctest, scripts
from support import every_user, needs, shell, write

pytestmark = needs("ctest")


@every_user
def test_a_working_folder_in_the_sources_takes_new_files_only(user):
    kept = write("src/tests/golden.txt", "right").absolute()
    elsewhere = write("notes/todo.txt", "mine").absolute()
    there = f"WORKING_DIRECTORY {kept.parent}"
    build = scripts(
        in_build="echo 1 >out; mkdir -p sub; mv out sub",
        adds=(
            "echo 1 >new.txt && mkdir -p made && echo 2 >>made/log && cp new.txt x && mv x new.txt",
            there,
        ),
        temporary='f=$(mktemp -d) && echo 1 >"$f/x" && rm -r "$f"',
        overwrites=("echo wrong >golden.txt", there),
        removes=("rm -f golden.txt", there),
        replaces=("echo wrong >other.txt; mv other.txt golden.txt", there),
        by_link=f"ln -sf {elsewhere} link; echo wrong >link",
        adds_elsewhere=f"touch {elsewhere}.new",
    )
    for _ in range(2):
        done = by_burnish(build, user=user)
        assert done.ran - done.failed == {"in_build", "adds", "temporary"}
        assert done.stdout.count(f"A test was kept from changing {kept}; --writable") == 1
    assert (kept.read_text(), elsewhere.read_text()) == ("right", "mine")
    assert by_burnish(build, "-R", "overwrites", "--writable", kept, user=user).returncode == 0
    assert kept.read_text() == "wrong\n"


def test_a_build_in_the_source_folder_is_not_open():
    source = write("main.c", "int main;")
    write("CMakeCache.txt", f"CMAKE_HOME_DIRECTORY:INTERNAL={Path.cwd()}\n")
    scripts(".", adds="echo 1 >out.txt", overwrites="echo 1 >main.c")
    assert by_burnish(".").failed == {"overwrites"} and source.read_text() == "int main;"


def test_a_file_is_the_users_once_the_tests_have_let_it_go():
    Path("src").mkdir()
    build = scripts(
        scratch=("echo 1 >name && rm name", f"WORKING_DIRECTORY {Path('src').absolute()}")
    )
    assert by_burnish(build).returncode == 0
    mine = write("src/name", "mine")
    assert by_burnish(build).returncode == 1 and mine.read_text() == "mine"


def test_what_plain_ctest_left_behind_is_the_tests_own():
    golden = write("src/golden.txt", "right").absolute()
    there, temporary = f"WORKING_DIRECTORY {golden.parent}", Path(f"/tmp/burnish-{uuid.uuid4()}")
    tests = {
        "rewrites": ("echo 1 >out.txt", there),
        "appends": ("echo 1 >>log", there),
        "remakes": ("rm -rf made && mkdir -p made/deep && echo 1 >made/deep/file", there),
        "temporary": f"mkdir -p {temporary} && echo 1 >{temporary}/file",
    }
    try:
        for _ in range(2):
            expected = by_ctest(scripts(**tests))
            assert by_burnish("build").verdicts == expected and not expected[1]
    finally:
        shutil.rmtree(temporary)

    # What was there before that run, or is saved after it, is the user's.
    by_ctest("build", "-E", "temporary")
    time.sleep(0.02)  # Files' times are coarse.
    saved = [write("src/out.txt", "mine"), write("src/made/notes", "mine")]
    build = scripts(**tests, overwrites=("echo wrong >golden.txt", there))
    assert by_burnish(build, "-E", "temporary").failed == {"rewrites", "remakes", "overwrites"}
    assert [file.read_text() for file in [golden, *saved]] == ["right", "mine", "mine"]


@needs("git")
def test_a_file_that_is_saved_while_ctest_runs_is_not_lost():
    tracked, new = write("src/tracked.c", "old").absolute(), Path("src/new.c").absolute()
    shell("git init -q && git add tracked.c", cwd="src")
    there = f"WORKING_DIRECTORY {new.parent}"
    by_ctest(scripts(as_an_editor=("echo mine | tee tracked.c new.c", there)))
    build = scripts(tracked=("rm tracked.c", there), new=("rm new.c", there))
    assert by_burnish(build).failed == {"tracked"}
    copy = Path(f"{build}/.burnish/ctest/left-by-ctest{new}")
    assert tracked.read_text() == copy.read_text() == "mine\n"


def test_a_file_that_the_user_puts_in_a_tests_folder_is_the_users():
    Path("src").mkdir()
    build = scripts(a=("rm -rf made && mkdir made", f"WORKING_DIRECTORY {Path('src').absolute()}"))
    assert [by_burnish(build).returncode for _ in range(2)] == [0, 0]
    mine = write("src/made/notes", "mine")
    assert by_burnish(build).returncode == 1 and mine.read_text() == "mine"
