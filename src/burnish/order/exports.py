"""An order, in the forms that other tools read."""

from collections.abc import Sequence


def plain_list(ids: Sequence[str]) -> str:
    return "".join(f"{name}\n" for name in ids)


def ctest_costs(ids: Sequence[str]) -> str:
    """CTest starts the tests of greatest cost first."""
    lines = ["# include() this after the tests are added, in the same directory."]
    # They let `if` know of tests and leave names alone, in a project that asks for an older CMake.
    lines += [f"cmake_policy(SET {policy} NEW)" for policy in ("CMP0054", "CMP0064")]
    for place, name in enumerate(map(_literal, ids)):
        cost = f"set_tests_properties({name} PROPERTIES COST {len(ids) - place})"
        lines += [f"if(TEST {name})", f"  {cost}", "endif()"]
    return "\n".join(lines) + "\n"


def _literal(text: str) -> str:
    """A bracket argument, inside which CMake expands nothing."""
    fence = "="
    while f"]{fence}" in text + "]":
        fence += "="
    return f"[{fence}[{text}]{fence}]"
