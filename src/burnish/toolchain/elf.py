"""Reads what Burnish needs from executables, libraries and objects."""

import hashlib
import re
import subprocess
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from elftools.common.exceptions import ELFError
from elftools.elf.constants import P_FLAGS, SH_FLAGS
from elftools.elf.elffile import ELFFile

from burnish.errors import BurnishError, tail
from burnish.process.shell import tool_environment

_FUNCTION = re.compile(
    r"^ *\d+: (\w+) +(\w+) (?:I?FUNC|NOTYPE) +\w+ +\w+ +\d+ ([^@\s]+)", re.MULTILINE
)
#: The opcode's bits that a call and a jump have in common.
_CALL_OR_JUMP_X86, _BRANCH_AARCH64 = 0xE8, 0b00101


class Function(NamedTuple):
    address: int
    size: int
    name: str


def _parse(path: Path, file: Any) -> Any:
    try:
        return ELFFile(file)
    except ELFError:
        raise BurnishError(f"{path}: not an ELF program") from None


def loaded_image(paths: Iterable[Path]) -> tuple[str, int]:
    """A digest and the size (text and data, as `size` counts) of what the loader would map.

    Debug information and the build id are left out: they record the flags, so they would make
    equal code look different.
    """
    hasher, size = hashlib.sha256(), 0
    for path in filter(is_elf, paths):
        with path.open("rb") as file:
            for section in _parse(path, file).iter_sections():
                if section["sh_flags"] & SH_FLAGS.SHF_ALLOC and section["sh_type"] != "SHT_NOBITS":
                    size += section["sh_size"]
                    if section.name != ".note.gnu.build-id":
                        hasher.update(b"%d" % section["sh_addr"] + section.data())
    return hasher.hexdigest()[:16], size


def global_symbols(path: Path, defined: bool) -> set[str]:
    """Those that a file defines, or else those that it needs. Stripping leaves the dynamic ones."""
    return {
        symbol.name.partition("@")[0]
        for symbol in _symbols(path, ".symtab", ".dynsym")
        if symbol["st_info"]["bind"] != "STB_LOCAL"
        and (symbol["st_shndx"] != "SHN_UNDEF") == defined
    }


def _symbols(path: Path, *tables: str) -> Iterator[Any]:
    with path.open("rb") as file:
        for table in filter(None, map(_parse(path, file).get_section_by_name, tables)):
            yield from table.iter_symbols()


def functions(path: Path) -> list[Function]:
    """By address, with assembly's labels. pyelftools would take seconds over many."""
    found = _FUNCTION.findall(readelf(path, "--syms"))
    return sorted({Function(int(address, 16), int(size, 0), name) for address, size, name in found})


def with_symbols(path: Path) -> Path:
    """The file in which a package such as libc6-dbg keeps what was stripped from this one, or else itself."""
    build_id = re.search(r"Build ID: (\w\w)(\w+)", readelf(path, "--notes"))
    kept = build_id and Path("/usr/lib/debug/.build-id", build_id[1], f"{build_id[2]}.debug")
    return kept if kept and kept.is_file() else path


def code_shift(path: Path) -> int:
    """What to add to an instruction's place in the file, to get its address."""
    with path.open("rb") as file:
        loads = _parse(path, file).iter_segments("PT_LOAD")
        return next(
            (
                each["p_vaddr"] - each["p_offset"]
                for each in loads
                if each["p_flags"] & P_FLAGS.PF_X
            ),
            0,
        )


def inlined_at(path: Path, places: Sequence[int]) -> dict[int, list[str]]:
    """The functions that debug information says are inlined at each place in the file, innermost first."""
    if not re.search(r"\.z?debug_info\b", readelf(path, "--sections")):
        return {}
    shift = code_shift(path)
    argv = ["addr2line", "--addresses", "--functions", "--inlines", "--exe", str(path)]
    # The first time that it meets an inlined static C++ function, it gives the name of the symbol
    # around it. So each place is asked for twice, and the second answer counts.
    listing = _run(argv, "".join(f"{place + shift:#x}\n" * 2 for place in places)).stdout
    # An address is followed by two lines for each function, of which the first is its name.
    stacks = (each.splitlines()[::2] for each in re.split(r"(?m)^0x\w+\n", listing)[2::2])
    return {place: stack[:-1] for place, stack in zip(places, stacks, strict=False) if stack[1:]}


def callers(path: Path) -> dict[str, set[str]]:
    """The functions that call or jump to each function, on the processors that can be sampled.

    A disassembler would take minutes over a large program. Other bytes seldom look like a call
    to the very start of a function, so it is enough to search for those.
    """
    import numpy as np  # Commands that only read names should not wait for it.

    table = [each for each in functions(path) if each.size]
    starts = np.array([each.address for each in table], np.int64)
    found = defaultdict(set)
    with path.open("rb") as file:
        elf = _parse(path, file)
        for segment in elf.iter_segments("PT_LOAD"):
            if not (table and segment["p_flags"] & P_FLAGS.PF_X):
                continue
            code = np.frombuffer(segment.data(), np.uint8)
            if elf["e_machine"] == "EM_AARCH64":
                words = code[: len(code) // 4 * 4].view("<i4")
                sites = 4 * np.flatnonzero(words >> 26 & 0x1F == _BRANCH_AARCH64)
                distances = words[sites // 4] << 6 >> 4
            else:
                sites = np.flatnonzero(code[:-4] & 0xFE == _CALL_OR_JUMP_X86)
                distances = code[sites[:, None] + np.arange(1, 5)].view("<i4")[:, 0] + 5
            sites += segment["p_vaddr"]
            targets = sites + distances
            is_call = np.isin(targets, starts) & (sites >= starts[0])
            ends = (
                np.searchsorted(starts, each[is_call], "right") - 1 for each in (sites, targets)
            )
            for caller, callee in zip(*ends, strict=True):
                found[table[callee].name].add(table[caller].name)
    return found


def readelf(path: Path, *options: str) -> str:
    """Of an archive it lists the members that it can read, and complains of the rest."""
    return _run(["readelf", "--wide", *options, str(path)]).stdout


def _run(argv: list[str], given: str = "") -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        argv, input=given, capture_output=True, text=True, errors="replace", env=tool_environment()
    )


def demangled(names: list[str]) -> list[str]:
    """C++ names as they are written, without their parameters."""
    if not any(name.startswith("_Z") for name in names):
        return names
    done = _run(["c++filt", "--no-params"], "\n".join(names))
    if done.returncode:
        raise BurnishError(f"c++filt failed\n{tail(done.stderr)}".rstrip())
    return done.stdout.splitlines()


def soname_of(path: Path) -> str:
    return "".join(re.findall(r"Library soname: \[(?:.*/)?(.*)\]", readelf(path, "--dynamic")))


def _start_of(path: Path) -> bytes:
    with suppress(OSError), path.open("rb") as file:
        return file.read(18)
    return b""


def is_elf(path: Path) -> bool:
    return _start_of(path).startswith(b"\x7fELF")


def is_loadable(path: Path) -> bool:
    """Whether it is a program or a shared library, in either byte order, and not an object."""
    return is_elf(path) and sum(_start_of(path)[16:]) in (2, 3)


def is_archive(path: Path) -> bool:
    return _start_of(path).startswith((b"!<arch>", b"!<thin>"))
