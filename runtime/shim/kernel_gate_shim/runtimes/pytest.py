"""A file of pytest's tests. Each call of a timer in it is a row."""

from __future__ import annotations

import importlib

from .script import Script

FILES = ""

importlib.import_module("..suites.tests", __package__)  # Once, for all workers.


class Pytest(Script):
    runs_tests = True


RUNTIME = Pytest()
