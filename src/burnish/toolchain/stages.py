"""What a recipe means: the stages that make it, and what each tells support/compiler.sh.

This is the only place where a recipe becomes commands. A `Builder` runs the stages during the
search, and `tune.export` prints the same ones as the script that is confirmed and shipped.
"""

import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from burnish.toolchain import pgo
from burnish.toolchain.compiler import Compiler
from burnish.toolchain.flags import as_typed, is_level
from burnish.toolchain.flags.policy import hardening_in
from burnish.toolchain.plan import Plan
from burnish.toolchain.recipe import Recipe

SUPPORT = Path(__file__).with_name("support")
#: Among a recipe's `libs`, it has compiler.sh compile heap.c and link that in.
HEAP_SETTINGS = "-l:burnish-heap.o"
_LTO = ("-flto", "-ffat-lto-objects")


@dataclass(frozen=True)
class Building:
    """Compiling and linking, with these variables set."""

    recipe: Recipe
    variables: dict[str, str]
    #: Whether the program that it makes records a profile.
    records: bool = False


@dataclass(frozen=True)
class Training:
    """Running the workloads on what the stage before has built."""

    #: Shell for the profile's folder, which makes what was recorded there usable.
    merge: str


def stages_of(
    recipe: Recipe, compiler: Compiler, plan: Plan, plain_objects: bool = True
) -> list[Building | Training]:
    """The profile is in $BURNISH_PROFILE, and its files are named by their paths from $BURNISH_ROOT.

    With `plain_objects`, an archive holds machine code even under LTO, so that any tool can read it.
    """
    has_lto = "-flto" in recipe.flags
    # The compiler warns of more as it sees more, which is no reason for a release build to fail.
    flags = [flag for flag in recipe.flags if not is_level(flag)] + ["-Wno-error"] * bool(
        recipe.flags
    )
    flags += ["-ffat-lto-objects"] * (
        has_lto and plain_objects and plan.keeps_objects and compiler.can_keep_machine_code
    )
    flags += ["-Qunused-arguments"] * (compiler.family == "clang")
    variables = plan.variables | {
        "BURNISH_FAMILY": compiler.family,
        "BURNISH_LEVEL": next(filter(is_level, recipe.flags), ""),
        # LTO moves code generation to the link, which many builds give no flags.
        "BURNISH_LINK": _words(hardening_in(plan.own_flags) * has_lto),
        "BURNISH_LIBS": f"{plan.variables.get('BURNISH_LIBS', '')} {_words(recipe.libs)}".strip(),
    }
    if recipe.compiler:
        variables |= compiler.variables()
    if recipe.only is not None:
        variables["BURNISH_ONLY"] = "/".join(["", *(Path(name).name for name in recipe.only), ""])

    def building(profiling: Iterable[str] = (), records: bool = False) -> Building:
        # A profile is taken before LTO has any effect, and with it that build would take twice as long.
        own = [flag for flag in flags if not (records and flag in _LTO)]
        words = " ".join([_words(own), *(f'"{flag}"' for flag in profiling)]).strip()
        return Building(recipe, variables | {"BURNISH_FLAGS": words}, records)

    if not recipe.pgo:
        return [building()]
    return [
        building(pgo.recording_flags(compiler), records=True),
        Training(pgo.merging_line(compiler)),
        building(pgo.using_flags(compiler)),
    ]


def _words(flags: Iterable[str]) -> str:
    return shlex.join(as_typed(flags))
