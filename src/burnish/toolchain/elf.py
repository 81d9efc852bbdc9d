"""Reads what Burnish needs from executables, libraries and objects."""

import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from elftools.common.exceptions import ELFError
from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from burnish.errors import BurnishError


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
    for path in paths:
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
    """The functions that a file defines, by address."""
    return sorted(
        Function(symbol["st_value"], symbol["st_size"], symbol.name)
        for symbol in _symbols(path, ".symtab")
        if symbol["st_info"]["type"] == "STT_FUNC" and symbol["st_shndx"] != "SHN_UNDEF"
    )
