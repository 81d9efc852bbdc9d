"""Turns a command's options into an experiment in the config, keeping all else that is there."""

import io
import json
import os
import re
import shutil
from argparse import Namespace
from collections.abc import MutableMapping
from pathlib import Path
from typing import Any

from ruamel.yaml.scalarstring import SingleQuotedScalarString

from burnish.cli.options import Entry, given, project_folder
from burnish.cli.work_folder import CONFIG
from burnish.config import Subject
from burnish.config.loading import read_document, validate, yaml_dialect
from burnish.errors import BurnishError
from burnish.files import read_text, replacing
from burnish.subjects.sources import existing, language_of


def default_name(options: Namespace) -> str:
    first = Path(options.exe or (options.sources or [options.coverage])[0]).resolve()
    name = (
        first.parent.name if first.stem == "main" else first.name if first.is_dir() else first.stem
    )
    return as_name(name)


def as_name(text: str) -> str:
    return re.sub(r"[^\w.+-]+", "_", text).lstrip(".+-")[:80] or "program"


def subject_entry(options: Namespace, work_folder: Path) -> Entry:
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
        **given(options, ["build", "exe", "flags", "libs", "writable"]),
    }


def config_with(work_folder: Path, chain: str, name: str, entry: Entry) -> str:
    """The config's text with the experiment in it. It raises unless that is a sound config."""
    path, text = work_folder / CONFIG, io.StringIO()
    document = read_document(path) if path.exists() else {}
    if document:
        validate(document, [path])
    elif path.exists():  # A document of nothing but comments loses them when it is loaded.
        text.writelines(re.findall(r"(?m)^\s*#.*\n", read_text(path) + "\n"))
    _merge(document, {chain: {_quoted(name): entry}})
    validate(document)
    yaml_dialect().dump(document, text)
    return text.getvalue()


def record(work_folder: Path, chain: str, name: str, entry: Entry) -> None:
    path, text = (work_folder / CONFIG).resolve(), config_with(work_folder, chain, name, entry)
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8")
        if path.exists():
            shutil.copymode(path, partial)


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


def as_yaml(text: str) -> str:
    """On one line, and with no escapes unless it needs them."""
    if not text.isprintable():
        return json.dumps(text, ensure_ascii=False)
    is_quoted = isinstance(_quoted(text), SingleQuotedScalarString) or text != text.strip("- ")
    return "'{}'".format(text.replace("'", "''")) if is_quoted else text


def _quoted(value: Any) -> Any:
    """Snakemake reads YAML 1.1, in which a bare `no`, `1:30` or `010` is not text."""
    # Every such word that begins with a letter is shorter than six.
    is_plain = not isinstance(value, str) or re.fullmatch(
        r"[A-Za-z/-][\w./ =-]{5,}|-\w\w+|[1-9]\d*[a-z]+", value
    )
    return value if is_plain else SingleQuotedScalarString(value)
