"""Makes a function of the statement that torch.utils.benchmark.Timer is given."""

from __future__ import annotations

import ast
import textwrap
from typing import Any, Callable

FILE_NAME = "<timed statement>"


class _KeepResults(ast.NodeTransformer):
    """Gives the value of each expression a name, and lists those with the names that are assigned."""

    def __init__(self) -> None:
        self.results: dict[str, None] = {}

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        return node

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        return self.visit_Assign(
            ast.Assign([ast.Name(f"_value_{len(self.results)}", ast.Store())], node.value)
        )

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        for part in (part for target in node.targets for part in ast.walk(target)):
            if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store):
                self.results[part.id] = None
        return node

    def visit_Delete(self, node: ast.Delete) -> ast.AST:
        for target in node.targets:
            self.results.pop(ast.unparse(target), None)
        return node


def as_function(statement: str, setup: str, variables: dict[str, Any]) -> Callable[[], Any]:
    """Runs `setup`. The function returns the values of the statement's expressions and assignments."""
    namespace = dict(variables)
    exec(compile(textwrap.dedent(setup), FILE_NAME, "exec"), namespace)
    keeper = _KeepResults()
    syntax = keeper.visit(ast.parse(textwrap.dedent(statement)))
    # As in timeit, the statement may assign to what the set-up made.
    shared = sorted({node.id for node in ast.walk(syntax) if isinstance(node, ast.Name)} & namespace.keys())
    lines = [f"global {name}" for name in shared]
    lines += [f"{name} = None" for name in keeper.results if name not in shared]
    module = ast.parse(f"def timed_statement(): {'; '.join([*lines, 'return ' + ', '.join(keeper.results)])}")
    function: Any = module.body[0]
    function.body[-1:-1] = syntax.body
    exec(compile(ast.fix_missing_locations(module), FILE_NAME, "exec"), namespace)
    made: Callable[[], Any] = namespace.pop("timed_statement")
    return made
