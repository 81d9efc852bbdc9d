"""Typed records that jobs pass to each other as JSON files."""

from typing import Self

from pydantic import BaseModel, ConfigDict

from burnish.files import StrPath, read_json, write_json


class Record(BaseModel):
    # A job uses few of the records that it imports, so their validators are built on demand.
    model_config = ConfigDict(frozen=True, defer_build=True)

    @classmethod
    def load(cls, path: StrPath) -> Self:
        return cls.model_validate(read_json(path))

    def save(self, path: StrPath) -> None:
        write_json(path, self.model_dump(mode="json"))

    def but(self, **changes: object) -> Self:
        return self.model_copy(update=changes)
