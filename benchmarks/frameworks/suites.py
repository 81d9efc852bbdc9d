"""Builds the suites that the other scripts run: Debian's sources, and one of 5,000 small tests.

    python benchmarks/frameworks/suites.py FOLDER [SUITE...]

Needs `deb-src` entries, and libgtest-dev, libgmock-dev, catch2, doctest-dev, libsqlite3-dev,
libicu-dev and libhunspell-dev. The projects that use a framework give CTest a whole program as one
test, so each gets the line that registers its cases one by one, as its framework's manual advises.
"""

import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

_DISCOVERY = {
    "GoogleTest": "include(GoogleTest)\ngtest_discover_tests",
    "Catch2": "include(Catch)\ncatch_discover_tests",
    "doctest": "find_package(doctest)\ninclude(${doctest_DIR}/doctest.cmake)\ndoctest_discover_tests",
}
MANY = "5000-tests"


@dataclass(frozen=True)
class Suite:
    name: str
    framework: str
    #: The test program, in the build folder, and the file that describes it.
    program: str
    lists: str
    #: The code under test.
    sources: str
    options: str = ""
    other_targets: str = ""

    @property
    def target(self) -> str:
        return Path(self.program).name

    def build(self, folder: Path) -> bool:
        command = ["ninja", "-j1", self.target, *self.other_targets.split()]
        return not subprocess.run(
            command, cwd=folder / self.name / "build", capture_output=True
        ).returncode


_ALL = [
    Suite(
        "yaml-cpp", "GoogleTest", "test/yaml-cpp-tests", "test/CMakeLists.txt", "src/*.cpp",
        "-DYAML_CPP_BUILD_TESTS=ON -DYAML_CPP_BUILD_TOOLS=OFF",
    ),
    Suite(
        "sqlitecpp", "GoogleTest", "SQLiteCpp_tests", "CMakeLists.txt", "src/*.cpp",
        "-DCMAKE_CXX_FLAGS=-O2 -DSQLITECPP_BUILD_TESTS=ON -DSQLITECPP_INTERNAL_SQLITE=OFF "
        "-DSQLITECPP_RUN_CPPLINT=OFF -DSQLITECPP_RUN_CPPCHECK=OFF",
    ),
    Suite(
        "nuspell", "Catch2", "tests/unit_test", "tests/CMakeLists.txt", "src/nuspell/*.cxx",
        "-DBUILD_TOOLS=OFF", "legacy_test",
    ),
    Suite(
        "argagg", "doctest", "bin/argagg_test", "CMakeLists.txt", "include/argagg/argagg.hpp",
        "-DARGAGG_BUILD_EXAMPLES=OFF -DARGAGG_BUILD_DOCS=OFF",
    ),
    Suite(
        "box2d", "doctest", "bin/unit_test", "unit-test/CMakeLists.txt", "src/**/*.cpp",
        "-DCMAKE_CXX_FLAGS=-O2 -DBOX2D_BUILD_TESTBED=OFF",
    ),
    Suite("cjson", "", "all", "", "cJSON.c"),
    Suite(MANY, "GoogleTest", "many", "CMakeLists.txt", "library.cpp"),
]  # fmt: skip
SUITES = {suite.name: suite for suite in _ALL}


def _write_many(source: Path) -> None:
    source.mkdir()
    (source / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.20)\nproject(many CXX)\nfind_package(GTest REQUIRED)\n"
        "file(GLOB files *.cpp)\nadd_executable(many ${files})\n"
        "target_link_libraries(many GTest::gtest_main)\n"
    )
    functions = range(50)
    (source / "library.cpp").write_text(
        "".join(f"int add{n}(int x) {{ return x + {n}; }}\n" for n in functions)
    )
    for file in range(10):
        lines = ["#include <gtest/gtest.h>", *(f"int add{n}(int);" for n in functions)]
        for test in range(500 * file, 500 * file + 500):
            n = test // 100
            lines.append(f"TEST(Add{n}, Of{test}) {{ EXPECT_EQ(add{n}({test}), {test + n}); }}")
        (source / f"tests{file}.cpp").write_text("\n".join(lines))


def _register_cases(suite: Suite, source: Path) -> None:
    lists, top = source / suite.lists, source / "CMakeLists.txt"
    text = re.sub(rf"add_test\([^)]*\b{suite.target}\b[^)]*\)", "", lists.read_text())
    lists.write_text(
        f"{text}\n{_DISCOVERY[suite.framework]}({suite.target} PROPERTIES TIMEOUT 5)\n"
    )
    top.write_text(
        re.sub(r"(?im)^project\s*\([^)]*\)", r"\g<0>\nenable_testing()", top.read_text())
    )


def prepare(suite: Suite, folder: Path) -> None:
    home = folder / suite.name
    source = home / "source"
    if not source.exists():
        home.mkdir(parents=True, exist_ok=True)
        if suite.name == MANY:
            _write_many(source)
        else:
            subprocess.run(["apt-get", "source", "-qq", suite.name], cwd=home, check=True)
            next(path for path in home.iterdir() if path.is_dir()).rename(source)
        if suite.framework:
            _register_cases(suite, source)
    options = ["-G", "Ninja", "-DCMAKE_BUILD_TYPE=None", *suite.options.split()]
    subprocess.run(
        ["cmake", "-S", source, "-B", home / "build", *options], check=True, capture_output=True
    )
    if not suite.build(folder):
        sys.exit(f"{suite.name} does not build")


if __name__ == "__main__":
    for name in sys.argv[2:] or SUITES:
        prepare(SUITES[name], Path(sys.argv[1]).resolve())
