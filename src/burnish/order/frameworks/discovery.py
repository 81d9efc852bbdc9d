"""Finds a build folder or a test program, and remembers its tests until the build changes."""

import os
from collections.abc import Sequence

from burnish.errors import BurnishError
from burnish.order.frameworks.basics import contents, is_within
from burnish.order.frameworks.dialects import dialect_of
from burnish.order.frameworks.fingerprints import Fingerprints
from burnish.order.frameworks.history import History
from burnish.order.frameworks.process import Launch
from burnish.order.frameworks.suite import NamedTest, Rules, Target

_TEST_FILES = ["CTestTestfile.cmake", "DartTestfile.txt"]
_CACHE = "CMakeCache.txt"

_Path = str | os.PathLike[str]


def _has_any(folder: _Path, names: Sequence[str]) -> bool:
    return any(os.path.isfile(os.path.join(folder, name)) for name in names)


def is_suite(path: _Path) -> bool:
    """Whether it is a configured CMake build folder, or a program of one of the frameworks."""
    if os.path.isdir(path):
        return _has_any(path, [*_TEST_FILES, _CACHE])
    return dialect_of(str(path)) is not None


def locate(
    given: _Path,
    state: _Path | None = None,
    writable: Sequence[_Path] = (),
    configuration: str | None = None,
    by_case: bool = False,
) -> Target:
    path = os.path.realpath(given)
    if not os.path.exists(path):
        raise BurnishError(f"{given}: no such folder or program")
    is_folder = os.path.isdir(path)
    if is_folder and not _has_any(path, _TEST_FILES):
        below = [name for name in os.listdir(path) if _has_any(f"{path}/{name}", _TEST_FILES)]
        advice = (
            f"try {os.path.normpath(os.path.join(given, min(below)))}"
            if below
            else "name a build folder of a project that calls enable_testing()"
        )
        raise BurnishError(f"{given} has no {_TEST_FILES[0]}; {advice}")
    if not is_suite(path):
        raise BurnishError(f"{given} is not a GoogleTest, Catch2 or doctest program")
    folder = path if is_folder else os.path.dirname(path)
    top = _top_of_build(folder)
    sources = top and setting(f"{top}/{_CACHE}", "CMAKE_HOME_DIRECTORY:INTERNAL=")
    # A folder is open to tests only if it is known to hold a build, and nothing else.
    is_build = not is_within(os.path.realpath(sources), top) if top and sources else is_folder
    root = top or folder
    own = [root] if is_build else [f"{folder}/Testing"] if is_folder else []
    name = "ctest" if is_folder else f"program-{os.path.basename(path)}"
    return Target(
        path,
        root,
        os.path.realpath(state or f"{folder}/.burnish/{name}"),
        [os.path.realpath(os.path.expanduser(each)) for each in [*own, *map(str, writable)]],
        configuration,
        by_case or not is_folder,
    )


def _top_of_build(folder: str) -> str | None:
    if _has_any(folder, [_CACHE]):
        return folder
    return None if folder == "/" else _top_of_build(os.path.dirname(folder))


def setting(file: str, start: str) -> str:
    """The rest of the first line that starts so."""
    rest = f"\n{os.fsdecode(contents(file))}".partition(f"\n{start}")[2]
    return rest.partition("\n")[0].strip()


def ctest_log(target: Target) -> str:
    return f"{target.path}/Testing/Temporary/LastTest.log"


def is_whole_program(command: list[str]) -> bool:
    """Whether it runs all the cases of a framework's program."""
    return len(command) == 1 and dialect_of(command[0]) is not None


def _list_name(target: Target) -> str:
    return "cases" if target.by_case else "tests"


def listing_inputs(target: Target, history: History) -> dict[str, str]:
    """All that the remembered list was made from, with fingerprints."""
    return dict(history.note("lists", {})[_list_name(target)]["inputs"])


def remembered_tests(
    launch: Launch, fingerprints: Fingerprints, history: History
) -> list[NamedTest]:
    """Listing 5,000 tests takes CTest longer than running them takes Burnish."""
    target, lists = launch.target, history.note("lists", {})
    name = _list_name(target)
    question = [target.path, target.configuration, None if target.is_folder else os.getcwd()]
    old = lists.get(name, {})
    if old.get("question") == question and all(
        fingerprints.of(key) == seen for key, seen in old["inputs"].items()
    ):
        rules, rows = history.note(name, None)
        shared = list(map(Rules._make, rules))
        return [NamedTest(id_, title, command, shared[at]) for id_, title, command, at in rows]

    from burnish.order.frameworks.listing import Listing

    listing = Listing(launch, fingerprints)
    tests = listing.tests()
    places = {rules: at for at, rules in enumerate({test.rules: None for test in tests})}
    rows = [(*test[:3], places[test.rules]) for test in tests]
    history.set_note(name, [list(map(tuple, places)), rows])
    history.set_note("lists", lists | {name: {"question": question, "inputs": listing.inputs}})
    history.keep_only(
        row[0] for each in ["cases", "tests"] for row in history.note(each, [[], []])[1]
    )
    return tests
