"""A program of no framework is loaded once, and its tests notice nothing."""

import time
from pathlib import Path

from ctest_support import PROGRAMS, by_burnish, by_ctest
from support import burnish, needs, shell, write

pytestmark = needs("ctest", "gcc", "g++")


def suite(lines):
    Path("build").mkdir()
    shell(f"gcc -w {PROGRAMS}/forked.c -o build/unit")
    text = "".join(
        f"add_test({name} {Path.cwd()}/build/unit {line})\n" for name, line in lines.items()
    )
    return write("build/CTestTestfile.cmake", text)


def test_each_test_has_its_own_arguments_and_its_own_end():
    words = [
        "constructed",
        "more words",
        "fails",
        "crashes",
        "signals",
        "leaves",
        "cmdline",
        "hangs",
    ]
    tests = suite({line.split()[0]: line for line in words} | {"one": "parent", "two": "parent"})
    with tests.open("a") as file:
        file.write("set_tests_properties(hangs PROPERTIES TIMEOUT 0.2)")
    for _ in range(2):
        done = by_burnish("build", "-j1")
        assert len(done.ran) == 10 and done.failed == {"fails", "crashes", "hangs"}
    assert Path("build/parents").read_text().split() == ["unit"] * 4
    assert "leaves\tit leaves a process" in burnish("test", "build", "--changed", "--list").stdout
    pids = [Path("/proc", pid) for pid in Path("build/hung").read_text().split()]
    for _ in range(500):
        time.sleep(0.02 * any(pid.exists() for pid in pids))
    assert len(pids) == 2 and not any(pid.exists() for pid in pids)


def test_a_program_or_a_folder_that_a_test_makes_anew_is_seen():
    tests = suite(dict.fromkeys(["first", "second", "third", "fourth"], "writes"))
    with tests.open("a") as file:
        file.write(f"""
            add_test(new_folder /bin/sh -c "rm -r work && mkdir work")
            add_test(new_program /bin/sh -c "rm unit && cp /bin/false unit")
            set_tests_properties(first second third fourth PROPERTIES WORKING_DIRECTORY {Path.cwd()}/build/work)
            set_tests_properties(new_folder PROPERTIES DEPENDS first)
            set_tests_properties(second PROPERTIES DEPENDS new_folder)
            set_tests_properties(new_program PROPERTIES DEPENDS second)
            set_tests_properties(third fourth PROPERTIES DEPENDS new_program)
        """)
    shell("mkdir work; cp unit saved", cwd="build")
    done = by_burnish("build", "-j1")
    shell("cp saved unit", cwd="build")
    assert done.verdicts == by_ctest("build") and done.failed == {"third", "fourth"}


def test_threads_that_meet_the_same_functions_keep_their_arguments():
    write("build/CTestTestfile.cmake", "add_test(threads unit)")
    shell(f"g++ -pthread {PROGRAMS}/threads.cpp -o build/unit")
    assert by_burnish("build").returncode == 0
    # A test that is hurt by tracing is run again without, and then counts as using the whole program.
    shell(f"g++ -pthread -DUNUSED=2 {PROGRAMS}/threads.cpp -o build/unit")
    assert by_burnish("build", "--changed").ran == set()
    shell(f"g++ -pthread -DLAST=2 {PROGRAMS}/threads.cpp -o build/unit")
    assert by_burnish("build", "--changed").failed == {"threads"}
