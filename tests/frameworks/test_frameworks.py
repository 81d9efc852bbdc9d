"""Tests share a process, and still get the verdicts that they get alone."""

import os
import re
import subprocess

import pytest

from ctest_support import GOOGLETEST, by_burnish, by_ctest, cmake_build, edit, rebuild
from support import burnish, needs, write

pytestmark = needs("cmake", "ninja", "g++")


def shared(build):
    """The names of the tests that passed in a shared process, for which no output is kept."""
    by_burnish(build, "-j1")  # More cores would split the tests by their times.
    with open("burnish.xml") as file:  # noqa: PTH123
        return set(re.findall(r'name="([^"]*)"[^>]*status="run"><system-out></', file.read()))


@needs("/usr/include/gtest")
def test_googletest(tmp_path):
    build = cmake_build(tmp_path, GOOGLETEST, "googletest.cpp", "state.cpp")
    expected = by_ctest(build)
    assert ("Level.OnlyAlone", "run") in expected[0] and ("Level.OnlyAfter", "fail") in expected[0]
    for _ in range(2):
        done = by_burnish(build)
        assert done.verdicts == expected
        assert "arithmetic is broken" in done.stdout
        assert "Level.Raises and Level.OnlyAlone pass alone, but not in one process" in done.stdout
        assert "Level.OnlyAfter fails alone, and passes after Level.Raises" in done.stdout
    together = shared(build)
    assert "Plain.Twice" in together and not together & {"Level.OnlyAlone", "Ends.ExitsEarly"}

    # An edit makes a test that was sharing pass only after the one before it.
    source = tmp_path / "src/state.cpp"
    edit(source, "{ return 2 * x; }", "{ level = 3; return 2 * x; }")
    edit(source, "return 3 * x", "return level * x")
    rebuild(build)
    assert by_burnish(build).verdicts == by_ctest(build) != expected

    failing = by_burnish(build, "--changed").ran
    edit(source, "return level * x", "return x * 3")
    rebuild(build)
    done = by_burnish(build, "--changed")
    assert "Plain.Thrice" in done.ran - done.failed and "Plain.Twice" not in done.ran | failing
    done = by_burnish(build, "--changed", env={"BREAK_A_TEST": "1"})
    assert "Process.HasItsOwnEnvironment" in done.failed and "$BREAK_A_TEST" in done.stdout

    cases = by_burnish(build / "unit")
    assert {"Plain.Twice", "Some/Values.AreSmall/8"} <= cases.ran
    assert {("Plain.Skips", "notrun"), ("Plain.DISABLED_Off", "disabled")} <= set(cases.statuses)


@needs("/usr/include/gtest")
def test_what_constructors_do_is_done_for_every_test(tmp_path):
    write("src/unit.cpp", """
        #include <fcntl.h>
        #include <gtest/gtest.h>
        #include <pthread.h>
        #include <unistd.h>
        static std::string kind = getenv("KIND");
        static int file = kind == "opens" ? open("/bin/sh", O_RDONLY) : -1, said = kind == "prints" && write(1, "hello", 5);
        static pthread_t thread;
        static int started = kind == "thread" && !pthread_create(&thread, 0, [](void *) { usleep(50000); return (void *)1; }, 0);
        static struct Folder {
            Folder() { if (kind == "writes") mkdir("made", 0777); }
            ~Folder() { if (kind == "writes") rmdir("made"); }
        } folder;
        static void check() {
            char byte = 0;
            void *result = 0;
            if (file >= 0) EXPECT_TRUE(read(file, &byte, 1) == 1 && byte == 0x7f);
            if (started) EXPECT_TRUE(!pthread_join(thread, &result) && result);
            if (kind == "writes") EXPECT_EQ(access("made", F_OK), 0);
        }
        TEST(Each, One) { check(); }
        TEST(Each, Two) { check(); }
    """)  # fmt: skip
    build = cmake_build(tmp_path, """
        find_package(GTest REQUIRED)
        add_executable(unit unit.cpp)
        target_link_libraries(unit GTest::gtest_main)
        foreach(kind opens prints thread writes)
          foreach(case One Two)
            add_test(${kind}.${case} unit --gtest_filter=Each.${case})
            set_tests_properties(${kind}.${case} PROPERTIES ENVIRONMENT KIND=${kind} TIMEOUT 20)
          endforeach()
        endforeach()
        set_tests_properties(prints.One prints.Two PROPERTIES PASS_REGULAR_EXPRESSION hello)
    """)  # fmt: skip
    for _ in range(2):
        assert by_burnish(build, "-j1").verdicts == by_ctest(build)
    assert not by_ctest(build)[1]


#: .ci/run installs it. It may need a newer C++ library than the system's, and brings one.
CATCH2_3 = os.environ.get("BURNISH_CATCH2_3", "/opt/burnish-catch3")
CASES = """
    find_package({package} REQUIRED {where})
    include(${{{package}_DIR}}/{module}.cmake)
    add_executable(unit cases.cpp state.cpp)
    target_compile_definitions(unit PRIVATE {definitions})
    target_link_libraries(unit {libraries})
    {module}_discover_tests(unit)
    add_test(whole unit)
""".format


@pytest.mark.parametrize(
    "lists",
    [
        pytest.param(
            CASES(package="Catch2", where="", module="Catch", libraries="Catch2::Catch2WithMain", definitions="FRAMEWORK=<catch2/catch.hpp>"),
            marks=needs("/usr/lib/libCatch2WithMain.a"), id="Catch2 2",
        ),
        pytest.param(
            CASES(package="Catch2", where=f"PATHS {CATCH2_3} NO_DEFAULT_PATH", module="Catch", libraries=f"Catch2::Catch2WithMain -L{CATCH2_3}/lib", definitions="FRAMEWORK=<catch2/catch_test_macros.hpp>"),
            marks=needs(f"{CATCH2_3}/include/catch2"), id="Catch2 3",
        ),
        pytest.param(
            CASES(package="doctest", where="", module="doctest", libraries="", definitions="FRAMEWORK=<doctest/doctest.h> DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN"),
            marks=needs("/usr/include/doctest"), id="doctest",
        ),
    ],
)  # fmt: skip
def test_catch2_and_doctest(tmp_path, lists):
    build = cmake_build(tmp_path, lists, "cases.cpp", "state.cpp")
    expected = by_ctest(build)
    for _ in range(2):
        done = by_burnish(build)
        assert done.verdicts == expected
        # Catch2 3 lists its cases by name.
        pair = "only alone and raises" if CATCH2_3 in lists else "raises and only alone"
        assert f"{pair} pass alone, but not in one process" in done.stdout
        assert "only after fails alone, and passes after raises" in done.stdout
    assert {"one, with a comma", "asserts nothing"} <= shared(build)

    cases = by_burnish(build, "--cases", "-R", "whole")
    assert len(cases.ran) == 9
    assert cases.failed == {
        f"whole/{name}" for name in ["only after", "fails", "throws", "crashes"]
    }
    subprocess.run(["strip", build / "unit"], check=True)
    assert "unit has changed" in burnish("test", build, "--changed", "--list").stdout
    assert [by_burnish(build).verdicts for _ in range(2)] == [expected] * 2


@needs("/usr/include/gtest")
def test_a_test_files_constructor_reaches_others_only_by_what_it_does(tmp_path):
    write("src/other.cpp", """
        #include <gtest/gtest.h>
        extern std::string greeting;
        TEST(Other, Greets) { EXPECT_EQ(greeting, "hello"); }
        TEST(Other, Idles) { EXPECT_EQ(getenv("SPOILT"), nullptr); }
    """)  # fmt: skip
    edited = write("src/edited.cpp", """
        #include <gtest/gtest.h>
        std::string greeting = "hello";
        TEST(Edited, Old) {}
        TEST(Edited, Kept) {}
    """)  # fmt: skip
    lists = GOOGLETEST.replace("googletest.cpp state.cpp", "other.cpp edited.cpp")
    build = cmake_build(tmp_path, lists)
    by_burnish(build)

    def after(old, new):
        edit(edited, old, new), rebuild(build)
        return by_burnish(build, "--changed")

    done = after("TEST(Edited, Old) {}", "\nTEST(Edited, New) { FAIL(); }")
    assert done.failed == {"Edited.New"} and "Other.Idles" not in done.ran
    done = after('"hello"', '"hullo"')
    assert "Other.Greets" in done.failed and "Other.Idles" not in done.ran
    write("src/added.cpp", "#include <gtest/gtest.h>\nTEST(Added, Passes) {}")
    edit("src/CMakeLists.txt", "edited.cpp", "edited.cpp added.cpp"), rebuild(build)
    assert by_burnish(build, "--changed").ran == {"Added.Passes", "Edited.New", "Other.Greets"}
    done = after('"hullo";', '"hello"; static int set = setenv("SPOILT", "1", 1);')
    assert "Other.Idles" in done.failed
