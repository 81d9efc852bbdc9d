"""Copies an exported script into the user's folder, where it replaces only what an earlier export left."""

from pathlib import Path

from burnish.errors import BurnishError
from burnish.files import copy_file, file_digest, files_under, read_json, write_json

_MANIFEST = "support/files.json"


def deliver(export: Path, folder: Path) -> list[str]:
    """Returns the names of the files. Nothing is written unless all can be."""
    if folder.exists() and not folder.is_dir():
        raise BurnishError(f"{folder} is a file; give --to a folder")
    new = {str(file.relative_to(export)): file_digest(file) for file in files_under(export)}
    earlier = _earlier_files(folder / _MANIFEST)

    def is_ours(name: str) -> bool:
        path = folder / name
        is_inside = path.resolve().is_relative_to(folder.resolve())
        return (
            is_inside and path.is_file() and file_digest(path) in (earlier.get(name), new.get(name))
        )

    for name in new:
        if ((folder / name).exists() or (folder / name).is_symlink()) and not is_ours(name):
            raise BurnishError(
                f"{folder / name} is in the way: Burnish did not write it, or it has been edited. "
                "It was left as it is; move it, or give --to another folder"
            )
    for name in filter(is_ours, earlier.keys() - new.keys()):
        (folder / name).unlink()
    for name in new:
        copy_file(export / name, folder / name)
    write_json(folder / _MANIFEST, new)
    return list(new)


def _earlier_files(manifest: Path) -> dict[str, str]:
    """It is committed, so a merge can spoil it."""
    try:
        return dict(read_json(manifest)) if manifest.exists() else {}
    except (ValueError, TypeError) as error:
        raise BurnishError(
            f"{manifest} is not as an export wrote it ({error}); restore it, or give --to another folder"
        ) from None
