"""Tells the gate where the statements of a piece of Python are, and what they bind. It runs none of them.

A model's code may be indented, lack a body, or have a mistake. So each logical line is parsed by itself.
"""

from __future__ import annotations

import ast
import contextlib
import itertools
import json
import struct
import tokenize
from collections.abc import Iterator
from typing import Any, NamedTuple

_CHANNEL = 3
_LENGTH = struct.Struct("=I")
_FURTHER_CLAUSES = {"elif", "else", "except", "finally"}
_NO_CODE = {tokenize.COMMENT, tokenize.NL, tokenize.NEWLINE, tokenize.ENDMARKER}
_Function = (ast.FunctionDef, ast.AsyncFunctionDef)


class _Line(NamedTuple):
    start: int
    end: int
    first_token: str


def _logical_lines(lines: list[str]) -> Iterator[_Line]:
    """What follows a bracket or a quote that is never closed is one line."""
    unindented = (line.replace("\r", " ").strip() + "\n" for line in lines)
    opening = None
    done = 0
    try:
        for token in tokenize.generate_tokens(lambda: next(unindented, "")):
            if token.type not in _NO_CODE:
                opening = opening or token
            elif token.type == tokenize.NEWLINE and opening:
                done = min(token.end[0], len(lines))
                yield _Line(opening.start[0] - 1, done, opening.string)
                opening = None
    except (tokenize.TokenError, SyntaxError):
        rest = [index for index in range(done, len(lines)) if lines[index].strip()[:1] not in ("", "#")]
        if rest:
            yield _Line(rest[0], rest[-1] + 1, "")


def _parse(lines: list[str], line: _Line) -> ast.stmt | None:
    text = "\n".join(lines[line.start : line.end]).strip()
    for body in ("", "\n pass"):
        with contextlib.suppress(SyntaxError, ValueError, RecursionError, MemoryError, IndexError):
            return ast.parse(text + body).body[0]
    return None


def _is_empty(node: ast.stmt | None) -> bool:
    if isinstance(node, (*_Function, ast.ClassDef)):
        return all(map(_is_empty, node.body))
    return isinstance(node, ast.Pass) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))


def _describe(node: ast.stmt | None) -> dict[str, Any]:
    if isinstance(node, _Function):
        named = [*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs]
        return {"kind": "function", "name": node.name, "parameters": [each.arg for each in named]}
    if isinstance(node, ast.ClassDef):
        return {"kind": "type", "name": node.name}
    if isinstance(node, (ast.Import, ast.ImportFrom)):
        names = [each.asname or each.name.partition(".")[0] for each in node.names if each.name != "*"]
        return {"kind": "import", "name": ast.unparse(node), "imported": names}
    if isinstance(node, (ast.Assign, ast.AnnAssign)) and node.value:
        target = node.targets[0] if isinstance(node, ast.Assign) else node.target
        if isinstance(target, ast.Name):
            return {"kind": "assignment", "name": target.id}
    return {"kind": "filler" if _is_empty(node) else "other"}


def _statement(lines: list[str], decorators: list[_Line], header: _Line, body: list[_Line]) -> dict[str, Any]:
    node = _parse(lines, header)
    members = (_parse(lines, line) for line in body)
    return {
        "name": lines[header.start].partition("#")[0].strip(),
        "lines": [[*decorators, header][0].start, header.start, header.end, [header, *body][-1].end],
        "is_empty": _is_empty(node) and all(_describe(each)["kind"] == "filler" for each in members),
        **_describe(node),
    }


def _outline(lines: list[str]) -> Iterator[dict[str, Any]]:
    indentation = [len(line) - len(line.lstrip(" \t")) for line in lines]
    groups: list[list[_Line]] = []
    for line in _logical_lines(lines):
        if not groups or not (
            indentation[line.start] > indentation[groups[0][0].start]
            or line.first_token in _FURTHER_CLAUSES
            or groups[-1][-1].first_token == "@"
        ):
            groups.append([])
        groups[-1].append(line)
    for group in groups:
        decorators = list(itertools.takewhile(lambda line: line.first_token == "@", group[:-1]))
        yield _statement(lines, decorators, group[len(decorators)], group[len(decorators) + 1 :])


def _tree(node: ast.AST, field: str, starts: list[int]) -> dict[str, Any]:
    """See Syntax in python_syntax.hpp. `starts` has each line's offset in bytes."""
    words = (getattr(node, name, None) for name in ("id", "attr", "name", "arg", "op"))
    word = next((each for each in words if each is not None), "")
    children = [
        _tree(child, name, starts)
        for name, value in ast.iter_fields(node)
        for child in (value if isinstance(value, list) else [value])
        if isinstance(
            child, (ast.stmt, ast.expr, ast.keyword, ast.arg, ast.arguments, ast.withitem, ast.comprehension)
        )
    ]
    start = end = 0
    if isinstance(node, (ast.stmt, ast.expr, ast.keyword, ast.arg)):
        start = starts[node.lineno - 1] + node.col_offset
        end = starts[(node.end_lineno or node.lineno) - 1] + (node.end_col_offset or 0)
    return {
        "kind": type(node).__name__,
        "field": field,
        "word": word if isinstance(word, str) else type(word).__name__,
        "span": [start, end],
        "is_stored": isinstance(getattr(node, "ctx", None), (ast.Store, ast.Del)),
        "children": children,
    }


def _answer(question: str | list[str]) -> Any:
    if isinstance(question, list):
        return list(_outline(question))
    starts = [0, *itertools.accumulate(map(len, question.encode().splitlines(keepends=True)))]
    try:
        return _tree(ast.parse(question), "", starts)
    except (SyntaxError, ValueError, RecursionError):
        return _tree(ast.parse(""), "", starts)


if __name__ == "__main__":
    with open(_CHANNEL, "rb") as questions, open(_CHANNEL, "wb", closefd=False) as answers:
        while length := questions.read(_LENGTH.size):
            question = json.loads(questions.read(*_LENGTH.unpack(length)))
            # The gate's channel masks what looks like a secret in most other fields.
            answer = json.dumps({"values": _answer(question)}, ensure_ascii=False).encode()
            answers.write(_LENGTH.pack(len(answer)) + answer)
            answers.flush()
