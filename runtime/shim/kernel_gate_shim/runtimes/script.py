"""A benchmark script. Each call of a timer in it is a row."""

from __future__ import annotations

from ..framework import WithTorchIfInstalled

FILES = ""


class Script(WithTorchIfInstalled):
    runs_suite = True


RUNTIME = Script()
