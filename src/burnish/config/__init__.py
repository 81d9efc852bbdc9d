"""Typed settings. The schema and the config reference are generated from them."""

from burnish.config.base import Settings
from burnish.config.root import Config
from burnish.config.subject import Subject
from burnish.config.tune import Tune

__all__ = ["Config", "Settings", "Subject", "Tune"]
