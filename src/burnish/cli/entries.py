"""Turns a command's options into an experiment in the config, keeping all else that is there."""

import os
import re
from argparse import Namespace
from collections.abc import Iterable, MutableMapping
from pathlib import Path
from typing import Any

from ruamel.yaml.scalarstring import SingleQuotedScalarString

from burnish.config import Subject
from burnish.config.loading import read_document, validate, yaml_dialect
from burnish.errors import BurnishError
from burnish.files import replacing
from burnish.subjects.sources import existing, language_of

CONFIG = Path("config/config.yaml")

#: Each key that an option can set, with None where it was not given.
Entry = dict[str, Any]

_RUNNING = [
    "run",
    "holdout",
    "inputs",
    "outputs",
    "ignore",
    "filter",
    "check",
    "tolerance",
    "status",
    "test",
    "run_prefix",
]


def _given(options: Namespace, keys: Iterable[str]) -> Entry:
    return {key: getattr(options, key) for key in keys}


def project_folder(options: Namespace) -> Path | None:
    is_folder = len(options.sources) == 1 and Path(options.sources[0]).is_dir()
    return Path(options.sources[0]).resolve() if is_folder else None


def default_name(options: Namespace) -> str:
    first = Path(options.exe or (options.sources or [options.coverage])[0]).resolve()
    name = (
        first.parent.name if first.stem == "main" else first.name if first.is_dir() else first.stem
    )
    return re.sub(r"[^\w.+-]+", "_", name).lstrip(".+-")[:80] or "program"


def _subject(options: Namespace, work_folder: Path) -> Entry:
    if not options.sources:
        raise BurnishError("name the program's source files, or its folder")
    # Recorded, a mistyped name would stop every later `burnish run`.
    existing(Subject(sources=options.sources), options.sources, "sources")
    is_folder = project_folder(options) is not None
    is_sir = is_folder and options.command == "order" and not (options.build or options.exe)
    is_cxx = any(language_of(source) == "c++" for source in options.sources)
    from_environment = (
        None if is_folder and not is_sir else os.environ.get("CXX" if is_cxx else "CC")
    )
    return {
        "base": None if Path.cwd() == work_folder else str(Path.cwd()),
        "sources": None if is_folder else options.sources,
        "directory": options.sources[0] if is_folder and not is_sir else None,
        "sir": options.sources[0] if is_sir else None,
        "compiler": options.compiler or from_environment or None,
        **_given(options, ["build", "exe", "flags", "libs"]),
    }


def tune_entry(options: Namespace, work_folder: Path) -> Entry:
    prints = options.prints and {"pattern": options.prints, "maximise": options.maximise}
    limits = dict(limit.partition("=")[::2] for limit in options.limit or [])
    return {
        "subject": _subject(options, work_folder)
        | _given(options, _RUNNING)
        | {"prints": prints}
        | ({"run": []} if options.no_run else {}),
        "budget": options.budget or "3m",
        "objectives": options.objectives or (["printed"] if prints else None),
        "limits": limits or None,
        **_given(options, ["search", "seed", "sandbox"]),
        "influxdb": options.influxdb and {"url": options.influxdb},
        "space": {
            "pgo": False if options.no_pgo else None,
            "lto": False if options.no_lto else None,
            "fast_math": options.fast_math or None,
            **_given(options, ["compilers", "march", "pin", "exclude"]),
        },
    }


def order_entry(options: Namespace, work_folder: Path) -> Entry:
    def from_here(name: str | None) -> str | None:
        if name and not Path(name).expanduser().exists():
            raise BurnishError(f"{name}: no such file")
        return name and (name if Path.cwd() == work_folder else str(Path(name).absolute()))

    return {
        "subject": None
        if options.coverage and not options.sources
        else _subject(options, work_folder)
        | ({"inputs": options.inputs} if options.inputs else {}),
        "tests": from_here(options.tests),
        "coverage": from_here(options.coverage),
        **_given(options, ["strategy", "random_orders"]),
    }


def record(work_folder: Path, chain: str, name: str, entry: Entry) -> None:
    """Nothing is written unless the result is a sound config."""
    path = work_folder / CONFIG
    exists = path.exists()
    document = read_document(path) if exists else {}
    if exists:
        validate(document, [path])
    _merge(document, {chain: {_quoted(name): entry}})
    validate(document)
    with replacing(path.resolve()) as partial:
        yaml_dialect().dump(document, partial)


def _merge(node: MutableMapping[str, Any], entry: Entry) -> None:
    for key, value in entry.items():
        if isinstance(value, dict):
            child = node[key] if isinstance(node.get(key), dict) and key != "limits" else {}
            _merge(child, value)
            value = child or None
        if value is None:
            node.pop(key, None)
        else:
            node[key] = list(map(_quoted, value)) if isinstance(value, list) else _quoted(value)


def _quoted(value: Any) -> Any:
    """Snakemake reads YAML 1.1, in which a bare `no`, `1:30` or `010` is not text."""
    # Every such word that begins with a letter is shorter than six.
    is_plain = not isinstance(value, str) or re.fullmatch(
        r"[A-Za-z/-][\w./ =-]{5,}|-\w\w+|[1-9]\d*[a-z]+", value
    )
    return value if is_plain else SingleQuotedScalarString(value)
