"""A fuzzer's corpus: each file is one input to `LLVMFuzzerTestOneInput`."""

from pathlib import Path

from burnish.errors import BurnishError
from burnish.files import files_under
from burnish.subjects.suites.case import Case, stream_file


def read(folder: Path) -> list[Case]:
    if not folder.is_dir():
        raise BurnishError(f"{folder}: a corpus must be a folder")
    names = [file.relative_to(folder) for file in files_under(folder)]
    try:
        return [
            Case(str(name), stdin=stream_file(folder, str(name)), status=0)
            for name in names
            if not any(part.startswith(".") for part in name.parts)
        ]
    except ValueError as error:
        raise BurnishError(f"{folder}: {error}") from None
