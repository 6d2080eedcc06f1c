"""Makes each small slip that the author of a Triton or PyTorch kernel could make, one at a time."""

import ast
import copy
from typing import NamedTuple

_OTHER_OPERATOR = {ast.Add: ast.Sub, ast.Sub: ast.Add, ast.Mult: ast.Add, ast.Div: ast.Mult}
_OTHER_REDUCTION = {"sum": "max", "max": "min", "amax": "amin", "maximum": "minimum", "mean": "sum"}


class Mutant(NamedTuple):
    kind: str
    change: str
    source: str


def _changed(node, **fields):
    node = copy.deepcopy(node)
    vars(node).update(fields)
    return node


def _plus(node, number):
    return ast.BinOp(node, ast.Add(), ast.Constant(number))


def _of_call(node):
    name = getattr(node.func, "attr", getattr(node.func, "id", ""))
    if any(each.arg == "mask" for each in node.keywords):
        yield (
            "masks",
            _changed(node, keywords=[each for each in node.keywords if each.arg not in ("mask", "other")]),
        )
    if name == "where":
        yield "masks", node.args[1]
    if name == "range" and len(node.args) == 3:
        start, stop, step = node.args
        yield "bounds", _changed(node, args=[start, _plus(ast.BinOp(stop, ast.Sub(), step), 1), step])
        yield "bounds", _changed(node, args=[start, _plus(stop, -1), step])
        yield "bounds", _changed(node, args=[start, step, step])
    if name == "cdiv":
        yield "bounds", ast.BinOp(node.args[0], ast.FloorDiv(), node.args[1])
    if name == "contiguous":
        yield "strides", node.func.value
    if name == "stride" and node.args:
        shape = ast.Attribute(node.func.value, "shape")
        is_last = ast.unparse(node.args[0]) in ("1", "-1")
        yield "strides", ast.Constant(1) if is_last else ast.Subscript(shape, ast.Constant(-1))
    if name in _OTHER_REDUCTION and isinstance(node.func, ast.Attribute):
        yield "reductions", _changed(node, func=_changed(node.func, attr=_OTHER_REDUCTION[name]))


def _replacements(node):
    if isinstance(node, ast.Call):
        yield from _of_call(node)
    elif isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Lt):
        yield "masks", _changed(node, ops=[ast.LtE()])
        yield "masks", _changed(node, comparators=[_plus(node.comparators[0], -1)])
    elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitAnd):
        yield from (("masks", side) for side in (node.left, node.right))
    elif isinstance(node, ast.BinOp) and type(node.op) in _OTHER_OPERATOR:
        yield "operators", _changed(node, op=_OTHER_OPERATOR[type(node.op)]())
    elif isinstance(node, ast.AugAssign):
        yield "reductions", ast.Assign([node.target], node.value, lineno=0)
    elif isinstance(node, ast.Slice) and node.upper:
        yield "bounds", _changed(node, upper=_plus(node.upper, -1))
    elif isinstance(node, ast.Attribute) and node.attr == "float32":
        yield "accumulator types", _changed(node, attr="float16")
    elif isinstance(node, ast.Constant) and isinstance(node.value, float):
        for other in (1.0, 1e-3) if node.value == 0 else (0.0, 1.01 * node.value, 10 * node.value):
            yield "constants", ast.Constant(other)
    elif isinstance(node, ast.Constant) and node.value == "-inf":
        yield from (("constants", ast.Constant(other)) for other in ("0", "-1000"))


class _Replace(ast.NodeTransformer):
    def __init__(self, old, new):
        self.old, self.new = old, new

    def visit(self, node):
        return self.new if node is self.old else self.generic_visit(node)


def mutants_of(source):
    for index, node in enumerate(ast.walk(ast.parse(source))):
        for kind, replacement in _replacements(node):
            tree = ast.parse(source)
            mutated = _Replace(list(ast.walk(tree))[index], replacement).visit(tree)
            change = f"line {node.lineno}: {ast.unparse(node)} to {ast.unparse(replacement)}"
            yield Mutant(kind, change, ast.unparse(mutated) + "\n")
