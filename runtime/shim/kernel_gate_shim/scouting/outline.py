"""Splits a Python file into the bodies of its functions and all the rest, without comments or layout."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import Any

from ..artefacts import short_hash


def outline(path: str) -> dict[str, Any] | None:
    """None if it is not valid Python. A function within a function is part of that one's body."""
    try:
        with open(path, "rb") as file:
            syntax = ast.parse(file.read())
        functions = []
        for function, is_method in list(_functions_in(syntax)):
            functions.append(
                {
                    "name": function.name,
                    "is_method": is_method,
                    "first": min(node.lineno for node in [function, *function.decorator_list]),
                    "last": function.end_lineno,
                    "body": _hash(function),
                }
            )
            function.body = []
        return {"rest": _hash(syntax), "functions": functions}
    except (OSError, SyntaxError, ValueError, RecursionError):
        return None


def _functions_in(node: ast.AST) -> Iterator[tuple[ast.FunctionDef | ast.AsyncFunctionDef, bool]]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, (ast.FunctionDef, ast.AsyncFunctionDef)):
            yield child, isinstance(node, ast.ClassDef)
        elif not isinstance(child, ast.expr):
            yield from _functions_in(child)


def _hash(node: ast.AST) -> str:
    return short_hash([ast.dump(node).encode(errors="surrogatepass")])
