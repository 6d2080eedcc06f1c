"""A benchmark script. Each call of a timer in it is a row."""

from __future__ import annotations

import os

from ..framework import WithTorchIfInstalled

FILES = ""

os.environ["MPLBACKEND"] = "Agg"  # A plot's window would wait to be closed.


class Script(WithTorchIfInstalled):
    runs_suite = True


RUNTIME = Script()
