"""Describes a timer's call by the suite's own words and values, which outlast edits to its lines."""

from __future__ import annotations

import ast
import dataclasses
import enum
import functools
import inspect
import numbers
import os
import tokenize
from collections.abc import Mapping
from types import FrameType
from typing import Any

from ..introspection import frames_from
from .timer_call import TimerCall

_LONGEST_TEXT = 60
_MOST_ITEMS = 12
_NAMELESS = ("main", "<module>", "<lambda>", "<listcomp>", "<dictcomp>", "<genexpr>")
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


def _text_of(value: Any) -> str | None:
    """None for what would not read the same in every process, or is too long for a name."""
    kind = type(value)
    if isinstance(value, enum.Enum):
        return value.name
    if isinstance(value, str):
        is_path_of_this_side = os.path.dirname(os.environ["KERNEL_GATE_SIDE_FOLDER"]) in value
        return None if is_path_of_this_side else " ".join(value.split())[: 2 * _LONGEST_TEXT]
    if (
        isinstance(value, numbers.Number)
        or kind.__name__ in ("dtype", "device")
        or kind.__name__.endswith("DType")
    ):
        return str(value).removeprefix("torch.")
    if isinstance(value, type) and value.__module__ == "numpy":
        return value.__name__
    if isinstance(value, (tuple, list)) and 0 < len(value) <= _MOST_ITEMS:
        parts = [_text_of(item) for item in value]
        return None if None in parts else f"({','.join(map(str, parts))})"
    return None


def _words_for(named: Mapping[str, Any]) -> dict[str, str]:
    """As `name=value`. A small dictionary or dataclass stands for its entries."""
    words = {}
    for name, value in named.items():
        entries: Mapping[Any, Any] = {name: value}
        if isinstance(value, Mapping):
            entries = value
        elif dataclasses.is_dataclass(value) and not isinstance(value, type):
            entries = {field.name: getattr(value, field.name, None) for field in dataclasses.fields(value)}
        for key, item in entries.items() if len(entries) <= _MOST_ITEMS else ():
            if isinstance(key, str) and not key.startswith("_") and (text := _text_of(item)) is not None:
                words[key] = f"{key}={text}"
    return words


@functools.cache
def _syntax_of(file: str) -> ast.AST:
    with tokenize.open(file) as source:
        return ast.parse(source.read())


@functools.cache
def _nodes_around(file: str, line: int) -> list[ast.AST]:
    """Outermost first."""
    return [
        node
        for node in ast.walk(_syntax_of(file))
        if isinstance(node, (ast.stmt, ast.expr)) and node.lineno <= line <= (node.end_lineno or 0)
    ]


def _loop_variables(frame: FrameType) -> dict[str, Any]:
    names: list[str] = []
    for node in _nodes_around(frame.f_code.co_filename, frame.f_lineno):
        if isinstance(node, ast.FunctionDef):
            names.clear()
        loops: list[Any] = list(node.generators) if isinstance(node, _COMPREHENSIONS) else []
        for loop in [node] if isinstance(node, ast.For) else loops:
            targets = loop.target.elts if isinstance(loop.target, ast.Tuple) else [loop.target]
            if len(targets) > 1 and ast.unparse(loop.iter).startswith("enumerate("):
                targets = targets[1:]  # A position changes when the sweep grows.
            names += [
                each.id for target in targets for each in ast.walk(target) if isinstance(each, ast.Name)
            ]
    values = frame.f_locals
    return {name: values[name] for name in names if name in values}


def _arguments(frame: FrameType) -> dict[str, Any]:
    code, values = frame.f_code, frame.f_locals
    takes_keywords = bool(code.co_flags & inspect.CO_VARKEYWORDS)
    count = (
        code.co_argcount + code.co_kwonlyargcount + bool(code.co_flags & inspect.CO_VARARGS) + takes_keywords
    )
    return {name: values[name] for name in code.co_varnames[:count] if name in values}


def _timed_expression(frame: FrameType) -> str:
    """Of the statement that the frame is in: its lambda's body, or else its first call."""
    around = _nodes_around(frame.f_code.co_filename, frame.f_lineno)
    statements = [node for node in around if isinstance(node, ast.stmt)]
    nodes = list(ast.walk(statements[-1])) if statements else []
    bodies = [node.body for node in nodes if isinstance(node, ast.Lambda)]
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    return ast.unparse([*bodies, *calls][0])[:_LONGEST_TEXT] if bodies or calls else ""


def _is_swept_by_triton(frame: FrameType) -> bool:
    outer = [each.f_globals.get("__name__") for each in frames_from(frame.f_back)]
    own = frame.f_globals.get("__name__")
    return "triton.testing" in outer and own not in outer[: outer.index("triton.testing")]


class CallSite:
    def __init__(self, call: TimerCall, snapshot: str, is_in_test: bool) -> None:
        self._call, self._is_in_test = call, is_in_test
        # Outermost first.
        self.frames = [
            frame
            for frame in reversed(list(frames_from(call.caller)))
            if frame.f_code.co_filename.startswith(snapshot) and os.path.isfile(frame.f_code.co_filename)
        ]

    def title(self) -> str:
        """The suite's name for the call, or else its function and the values of the sweep."""
        if self._call.titles:
            return " ".join(str(_text_of(title)) for title in self._call.titles)
        functions = [frame.f_code.co_name for frame in self.frames if frame.f_code.co_name not in _NAMELESS]
        heading, words = [] if self._is_in_test else functions[:1], {}
        for frame in self.frames:
            if _is_swept_by_triton(frame):
                heading = [frame.f_code.co_name]
                words.update(_words_for(_arguments(frame)))
            words.update(_words_for(_loop_variables(frame)))
        title = " ".join([*heading, *words.values()])
        if title or self._is_in_test or not self.frames:
            return title
        return _text_of(self._call.statement) or _timed_expression(self.frames[0])

    def details(self, shapes: list[list[int]]) -> list[tuple[str, str]]:
        """Further words for calls with one title, each with its kind, the most telling first."""
        values: dict[str, Any] = {}
        for frame in self.frames:
            values.update({**_arguments(frame), **_loop_variables(frame)})
        values.update(self._call.given)
        texts = _words_for({name: value for name, value in values.items() if isinstance(value, str)})
        others = _words_for({name: value for name, value in values.items() if not isinstance(value, float)})
        sources = [
            (f"line of frame {depth}", _timed_expression(frame)) for depth, frame in enumerate(self.frames)
        ]
        sizes = " ".join("x".join(map(str, shape)) for shape in shapes[:3])
        return [*texts.items(), *reversed(sources), *others.items(), ("the shapes", sizes)]
