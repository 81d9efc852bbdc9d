"""`--changed` runs every test that an edit breaks, and leaves out one that it cannot reach."""

import shutil
from pathlib import Path

import pytest

from ctest_support import PROGRAMS, by_burnish, edit, scripts
from support import burnish, needs, shell, write

pytestmark = needs("ctest", "g++")

#: The function in reach.cpp that each edit breaks.
EDITS = {
    "code": ("code(int x) { return x + 1; }", "code(int x) { return x * x + 7 * x + 2; }"),
    "inlined": ("x * 3 + 1", "x * 3 + 2"),
    "from_header": ("VALUE 1", "VALUE 2"),
    "text": ("abcdefgh", "abcDefgh"),
    "text_with_shared_end": ('"first and last"', '"first and lasT"'),
    "wide_text": ("wide words", "wide wards"),
    "real_number": ("1.75", "2.75"),
    "table": ("7, 11, 13", "7, 12, 13"),
    "table_by_offset": ("4, 9, 16", "4, 8, 16"),
    "table_of_text": ("south", "sauth"),
    "variable": ("setting = 41", "setting = 42"),
    "new_override": ("/* more */", "int edges() override { return 4; }"),
    "function_table": ("{yes, no}", "{no, yes}"),
    "jump_table": (
        "case 2: sink += 9; return 1;\n    case 3:",
        "case 3: sink += 9; return 1;\n    case 2:",
    ),
    "catches": ("catch (Mild &)", "catch (Grave &)"),
    "cold_path": ("x + 61", "x + 62"),
    "thread_variable": ("setting = 51", "setting = 52"),
    "constructed": ("0 + 71", "0 + 72"),
}
REACHING_ALL = {"thread_variable", "constructed"}
NAMES = [*EDITS, "bystander"]


def project(compiler, link):
    """Returns what builds it."""
    for name in ["reach.cpp", "reach.h"]:
        shutil.copy(PROGRAMS / name, name)
    calls = "".join(
        f'int {name}(int); if (!strcmp(argv[1], "{name}")) return {name}(argc - 2) != 1;\n'
        for name in NAMES
    )
    write(
        "main.cpp", f"#include <string.h>\nint main(int argc, char **argv) {{\n{calls} return 1; }}"
    )
    write("build/CTestTestfile.cmake", "".join(f"add_test({name} unit {name})\n" for name in NAMES))
    shell(f"{compiler} -w -c main.cpp")
    return lambda: shell(link.replace("CXX", compiler))


PROGRAM = "CXX main.o reach.cpp -o build/unit"
LIBRARY = "CXX -shared -fPIC reach.cpp -o build/libreach.so; CXX main.o -Lbuild -lreach -Wl,-rpath,$PWD/build -o build/unit"


@pytest.mark.parametrize(
    ("compiler", "link", "also_reaching_all"),
    [
        ("g++ -O0", PROGRAM, set()),
        ("g++ -O2", PROGRAM, set()),
        ("g++ -O2 -fno-pie -no-pie", PROGRAM, {"table_by_offset"}),
        ("g++ -O2", LIBRARY, {"variable", "new_override"}),
        pytest.param("clang++-19 -O2", PROGRAM, set(), marks=needs("clang++-19")),
    ],
)
def test_each_kind_of_edit(compiler, link, also_reaching_all):
    build = project(compiler, link)
    build()
    assert by_burnish("build").returncode == 0
    broken, reaching_all = set(), set()
    for name, (old, new) in EDITS.items():
        edit("reach.h" if name == "from_header" else "reach.cpp", old, new)
        build()
        broken.add(name)
        done = by_burnish("build", "--changed")
        assert done.failed == broken, done.stdout
        if "bystander" in done.ran:
            reaching_all.add(name)
    assert reaching_all <= REACHING_ALL | also_reaching_all


def test_a_comment_reaches_nothing_and_a_flag_much():
    build = project("g++", PROGRAM)
    build()
    by_burnish("build")
    edit("reach.cpp", "int code(", "// More lines.\n\nint unused() { return 5; }\nint code(")
    shell(PROGRAM.replace("CXX", "g++ -g"))
    said = by_burnish("build", "--changed").stdout
    assert "Nothing to run; 19 tests unaffected" in said and "once you have built it" in said
    edit("reach.cpp", *EDITS["inlined"])
    build()
    assert (
        burnish("test", "build", "--changed", "--list").stdout
        == "inlined\tit runs small, which has changed\n"
    )
    assert by_burnish("build", "--changed", "-R", "code").ran == set()
    assert by_burnish("build", "--changed").failed == {"inlined"}
    shell(PROGRAM.replace("CXX", "g++ -O1"))
    assert len(by_burnish("build", "--changed").ran) > len(NAMES) / 2


def test_a_sanitized_program_counts_as_a_whole():
    build = project("g++ -fsanitize=address", PROGRAM)
    build()
    assert by_burnish("build").failed <= {"new_override"}  # It leaks.
    edit("reach.cpp", *EDITS["code"])
    build()
    assert by_burnish("build", "--changed").ran == set(NAMES)


def test_files_count_however_they_are_used():
    data = Path("data").absolute()
    for name in ["read", "a", "b", "sized", "listed/one"]:
        write(data / name, name)
    (data / "link").symlink_to("a")
    shutil.copy("/bin/sh", data / "shell")
    write(data / "script", f"#!{data}/shell\ntrue").chmod(0o755)
    build = scripts(
        reads=f"grep read {data}/read",
        absent=f"test ! -e {data}/new/file",
        lists=f"test $(ls {data}/listed) = one",
        follows=f"grep a {data}/link",
        measures=f"test -s {data}/sized",
        interpreted=f"{data}/script",
        logs="echo ran >>log",
    )
    assert by_burnish(build).returncode == 0
    broken = set()
    for name, line in {
        "reads": "echo other >read; touch a; rm ../build/log",
        "absent": "mkdir new; touch new/file",
        "lists": "touch listed/two",
        "follows": "ln -sf b link",
        "measures": ": >sized",
        "interpreted": "cp /bin/false shell",
    }.items():
        shell(line, cwd=data)
        broken.add(name)
        done = by_burnish(build, "--changed")
        assert done.ran == done.failed == broken


def test_an_edit_reaches_a_test_through_another():
    for name, text in {"input": "1", "wanted": "1", "script": "true"}.items():
        write(f"build/{name}", text)
    build = scripts(
        setup=("cp input made", "FIXTURES_SETUP F"),
        uses=("cmp made wanted", "FIXTURES_REQUIRED F"),
        cleanup=("rm made", "FIXTURES_CLEANUP F"),
        meddles="sh ./script",
        victim="test ! -e mess",
    )
    assert by_burnish(build).returncode == 0
    assert by_burnish(build, "--changed").ran == set()
    write("build/input", "2")
    done = by_burnish(build, "--changed")
    assert (done.ran, done.failed) == ({"setup", "uses", "cleanup"}, {"uses"})
    write("build/wanted", "2"), write("build/script", "touch mess")
    assert by_burnish(build, "--changed").failed == {"victim"}


def test_the_state_can_be_carried_to_a_fresh_build():
    build = project("g++", PROGRAM)
    build()
    by_burnish("build", "--state", "state", env={"XDG_CACHE_HOME": str(Path("cache").absolute())})
    shutil.rmtree("cache"), shutil.rmtree("build"), shutil.copytree("state", "restored")
    project("g++", PROGRAM)
    edit("reach.cpp", *EDITS["text"])
    build()
    assert by_burnish("build", "--changed", "--state", "restored").statuses == [("text", "fail")]
