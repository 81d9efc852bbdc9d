"""Settings of the containers that candidates run in and the server that samples go to."""

from typing import Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from burnish.config.base import Settings


class Image(Settings):
    """A container image, by name or as a Dockerfile to build."""

    image: str | None = Field(None, description="An image that the engine has or can pull.")
    dockerfile: str | None = Field(None, description="A Dockerfile; its folder is the context.")

    @model_validator(mode="after")
    def _is_one(self) -> Self:
        if self.image and self.dockerfile:
            raise ValueError("give 'image' or 'dockerfile', not both")
        return self

    @property
    def is_named(self) -> bool:
        return bool(self.image or self.dockerfile)


class Docker(Image):
    """How `sandbox: docker` runs candidates. The default image holds just their libraries."""

    fresh: bool = Field(False, description="A container for each candidate, not one for each job.")
    cpus: float | None = Field(None, gt=0, description="CPU limit. Default: the job's cores.")
    processes: int = Field(512, ge=2, description="Limit on processes and threads.")


class InfluxDB(Settings):
    """The server that samples are written to and fitness is queried from."""

    url: str = Field(description="Such as `http://127.0.0.1:8086`.")
    database: str = Field("burnish", pattern=r"^[\w.-]+$", description="The database, or bucket.")
    token_variable: str = Field(
        "INFLUXDB_TOKEN", description="Environment variable with the token, or `user:password`."
    )

    @field_validator("url")
    @classmethod
    def _is_plain(cls, url: str) -> str:
        parts = urlsplit(url)
        if "@" in url or parts.query:
            raise ValueError("a password here would be stored; put it in $INFLUXDB_TOKEN instead")
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("write it like http://127.0.0.1:8086")
        return url.rstrip("/")
