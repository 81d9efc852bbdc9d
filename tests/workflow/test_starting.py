"""The first command in a project's tree: finding its build, its programs and its work folder."""

import shutil
import sys
from argparse import Namespace
from pathlib import Path

import pytest
import yaml

from burnish.cli.work_folder import find_work_folder
from burnish.errors import BurnishError
from burnish.subjects.detection import detect
from support import BUSY, burnish, needs, shell, summary_of, write

#: Each makes `app` in a subfolder and `other` at the top.
BUILDS = {
    "CMake": {
        "CMakeLists.txt": """
            cmake_minimum_required(VERSION 3.13)
            project(p C)
            configure_file(other.c ${CMAKE_SOURCE_DIR}/generated.c)
            add_executable(other other.c)
            add_library(plug MODULE other.c)
            add_subdirectory(src)
        """,
        "src/CMakeLists.txt": """
            add_executable(app_target app.c)
            set_target_properties(app_target PROPERTIES OUTPUT_NAME app)
        """,
        "Makefile": "all:\n\tfalse\n",
    },
    "Meson": {
        "meson.build": "project('p', 'c')\nexecutable('other', 'other.c')\nshared_module('plug', 'other.c')\nsubdir('src')\n",
        "src/meson.build": "executable('app', 'app.c')\n",
    },
    "configure": {
        "configure.ac": """
            AC_INIT([p], [1])
            AM_INIT_AUTOMAKE([foreign subdir-objects])
            AC_PROG_CC
            LT_INIT
            AC_CONFIG_FILES([Makefile])
            AC_OUTPUT
        """,
        "Makefile.am": """
            lib_LTLIBRARIES = libapp.la
            libapp_la_SOURCES = src/app.c
            bin_PROGRAMS = other src/app
            src_app_SOURCES =
            src_app_LDADD = libapp.la
        """,
    },
    "make": {
        "Makefile": "all: other src/app libx.so\nlibx.so: other.c\n\t$(CC) -shared $< -o $@\n"
    },
}
QUICK = ["--budget", "2 builds", "--objective", "size", "--no-pgo", "--cores", "1"]


def project(system):
    for name, text in {"src/app.c": BUSY, "other.c": "int main(void) {}", **BUILDS[system]}.items():
        write(Path("my proj", name), text)
    return Path("my proj").resolve()


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@needs("cmake", "meson", "ninja", "autoreconf", "libtoolize")
@pytest.mark.parametrize("system", BUILDS)
def test_the_release_build_is_found_and_works_twice(system):
    tree = project(system)
    before = contents(tree)
    found = detect(tree)
    assert contents(tree) == before
    assert found.system == f"the {system} build"
    assert [Path(path).name for path in found.programs] == [
        "other",
        "app",
    ]
    app = found.programs[1]
    shell([found.release.programs[app]] * 2, cwd=tree)
    assert shell(f"./{app}", cwd=tree)
    assert any(tree.rglob("*.so"))  # The program may load it.


@needs("cmake")
@pytest.mark.parametrize(
    ("system", "build"), [("make", "make"), ("CMake", "cmake -B build-burnish && cmake .")]
)
def test_a_tree_that_was_built_in(system, build):
    tree = project(system)
    shell(build, cwd=tree)
    shutil.copy("/bin/true", tree / "downloaded")
    before = contents(tree)
    assert [Path(path).name for path in detect(tree).programs] == ["other", "app"]
    assert contents(tree) == before


@needs("git")
def test_the_copy_has_the_projects_history_and_links():
    tree = project("make")
    write("shared/far.c", "int main(void) {}")
    (tree / "vendor").symlink_to("../shared")
    write(
        tree / "Makefile",
        "far: vendor/far.c ../shared/far.c\n\tgit describe --tags\n\t$(CC) $< -o $@\n",
    )
    shell(
        "git init -q; git add .; git -c user.name=a -c user.email=a@b commit -qm a; git tag v1",
        tree,
    )
    assert detect(tree).programs == ["far"]


@needs("cmake", "meson")
def test_the_next_system_is_tried_and_each_failure_is_told():
    tree = project("Meson")
    write(tree / "CMakeLists.txt", 'project(p NONE)\nmessage(FATAL_ERROR "unmaintained")')
    with pytest.raises(BurnishError, match=r"(?s)unmaintained.*makes no ap; it makes:.*src/app"):
        detect(tree, "ap")


def test_a_listing_is_not_made_again_until_the_tree_changes():
    tree, said = project("make"), []
    detect(tree)
    assert detect(tree, "app", say=said.append).programs == ["src/app"] and not said
    write(tree / "app.c", BUSY)
    write(tree / "Makefile", "all: app\n")
    assert detect(tree, "app").programs == ["app"]


def test_what_automake_always_installs_is_found_without_a_build():
    write("p/configure", "exit 1")
    write("p/Makefile.am", "SUBDIRS = . $(MORE) \\\n  src # doc\n")
    write("p/src/Makefile.am", "if TOOLS\nbin_PROGRAMS = tool\nendif\nsbin_PROGRAMS += app\n")
    found = detect(Path("p"), "app")
    assert found.release.programs == {"src/app": 'sh configure && make clean && make -j"$(nproc)"'}
    with pytest.raises(BurnishError, match="sh configure"):
        detect(Path("p"), "tool")


def test_a_makefile_that_cannot_run_in_parallel_behind_a_configure_sh():
    write("p/app.c", '#include "made.h"\nint main(void) {}')
    write("p/Makefile.in", "all: made.h app\nmade.h:\n\tsleep 0.3; touch $@\n")
    write("p/configure.sh", "cp Makefile.in Makefile")
    assert detect(Path("p")).release.programs == {"app": "sh configure.sh && make"}


def test_builds_in_folders_below_are_named():
    write("p/build/cmake/CMakeLists.txt", "")
    with pytest.raises(BurnishError, match=r"have a build:\n    build/cmake$"):
        detect(Path("p"))


def test_without_exe_the_programs_are_listed_and_nothing_is_written():
    tree = project("make")
    done = burnish("tune", ".", cwd=tree, check=False)
    assert done.returncode == 1 and "--exe NAME" in done.stdout and " src/app\n" in done.stdout
    assert list(Path().iterdir()) == [Path("my proj")]


def test_a_mistyped_option_is_told_before_anything_is_built():
    done = burnish(
        "tune", ".", "--exe", "app", "--budget", "soon", cwd=project("make"), check=False
    )
    assert "cannot read 'soon'" in done.stdout and "Looking for" not in done.stdout


def test_a_name_that_two_programs_share_is_refused():
    tree = project("make")
    write(tree / "tool/app.c", BUSY)
    write(tree / "Makefile", "all: src/app tool/app\n")
    done = burnish("tune", ".", "--exe", "app", cwd=tree, check=False)
    assert done.returncode == 1 and "several programs are called app" in done.stdout


@needs("unshare")
@pytest.mark.parametrize(
    ("build", "user"),
    [([], []), (["--build", "make"], ["unshare", "--map-user=54321", "--map-group=54321"])],
    ids=["found", "given-by-a-user-who-has-no-name"],
)
def test_a_bare_name_is_tuned_and_found_again_from_the_tree(build, user, monkeypatch):
    for name in ["LOGNAME", "USER", "LNAME", "USERNAME"]:
        monkeypatch.delenv(name, raising=False)
    tree = project("make")
    before, command = contents(tree), ["tune", ".", "--exe", "app", *build, *QUICK]
    said = burnish(*command, cwd=tree, user=user).stdout
    assert "Build     make\n  Program   src/app\n" in said
    assert "your build, in a copy" not in said
    assert summary_of("app", folder="my proj-burnish")["baseline"]["size_bytes"]
    again = burnish(*command, cwd=tree, user=user).stdout
    assert "Nothing to be done" in again and "Looking for" not in again
    assert "tune app: " in burnish("show", cwd=tree / "src").stdout
    assert contents(tree) == before


def test_init_in_a_project_writes_a_config_that_plain_snakemake_reads():
    tree = project("make")
    said = burnish("init", "--exe", "app", "-d", "../work", cwd=tree).stdout
    subject = yaml.safe_load(Path("work/config/config.yaml").read_text())["subjects"]["app"]
    assert "Chose the make build" in said and said.endswith("burnish run -d ../work\n")
    assert (subject["base"], subject["build"], subject["exe"]) == (str(tree), "make", "src/app")
    assert "rule confirm" in shell(f"{sys.executable} -m snakemake --cores 1 --dry-run", cwd="work")
    assert "other programs" in burnish("init", cwd=tree).stdout


@pytest.mark.parametrize(
    ("configs", "start", "expected"),
    [
        ({"p-burnish": "tune: {}"}, "p/src", "p-burnish"),
        ({"p": "samples: []", "p-burnish": "tune: {}"}, "p", "p-burnish"),
        ({"w": "order: {}"}, "w/results/order", "w"),
        ({"w": "tune: {}", "w/inner": "tunes: {}"}, "w/inner", "w/inner"),
        ({"p": "subjects: [mouse]"}, "p/src", "p/src"),
    ],
)
def test_finding_the_work_folder(configs, start, expected, monkeypatch):
    for folder, text in configs.items():
        write(Path(folder, "config/config.yaml"), text)
    expected = Path(expected).resolve()
    Path(start).mkdir(parents=True, exist_ok=True)
    monkeypatch.chdir(start)
    assert find_work_folder(Namespace(directory=None)) == expected
