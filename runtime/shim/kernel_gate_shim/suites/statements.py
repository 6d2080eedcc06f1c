"""Makes a function of the statement that torch.utils.benchmark.Timer is given."""

from __future__ import annotations

import ast
import textwrap
from typing import Any, Callable

FILE_NAME = "<timed statement>"


def as_function(statement: str, setup: str, variables: dict[str, Any]) -> Callable[[], Any]:
    """Runs `setup`. The function returns the values of the statement's expressions and assignments."""
    namespace = dict(variables)
    exec(compile(textwrap.dedent(setup), FILE_NAME, "exec"), namespace)
    module = ast.parse("def statement(): pass")
    body = ast.parse(textwrap.dedent(statement)).body
    results = []
    for index, step in enumerate(body):
        if isinstance(step, ast.Expr):
            results.append(f"_value_{index}")
            body[index] = ast.Assign([ast.Name(results[-1], ast.Store())], step.value)
        elif isinstance(step, ast.Assign):
            results += [
                ast.unparse(target) for target in step.targets if isinstance(target, (ast.Name, ast.Tuple))
            ]
    # As in timeit, the statement may assign to what the set-up made.
    names = {node.id for step in body for node in ast.walk(step) if isinstance(node, ast.Name)}
    shared = sorted(names & namespace.keys())
    function: Any = module.body[0]
    function.body = [
        *([ast.Global(shared)] if shared else []),
        *body,
        *ast.parse(f"return {', '.join(results)}").body,
    ]
    exec(compile(ast.fix_missing_locations(module), FILE_NAME, "exec"), namespace)
    made: Callable[[], Any] = namespace.pop("statement")
    return made
