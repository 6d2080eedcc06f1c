"""Workloads made of tensor operations, which every exporter and compiler can take."""

import json

LAYERS = """
import dataclasses
import torch

@dataclasses.dataclass
class Output:
    y: torch.Tensor

def make_inputs(batch_size, dtype="float32", device="cpu"):
    x = torch.randn(batch_size * {rows}, {width}, dtype=getattr(torch, dtype), device=device)
    return {{"x": x, "layer": torch.nn.Linear({width}, {width}).to(x).requires_grad_(False)}}

def run(layer, x):
    y = layer(x).tanh()
    {more}
    return Output(y)
"""
# Too small to move the result, and no compiler can know that.
DETOUR = "z = y\n    for _ in range(6):\n        z = layer(z).tanh()\n    y = y + 1e-9 * z"


def layers(more="", rows=64, width=256):
    return LAYERS.format(more=more, rows=rows, width=width)


def gate(repo, changes, config, *flags):
    """`changes` gives each file as (base, head). Bands are wide, so that load cannot change a verdict."""
    settings = {"band": "40%", "time": {"band": "40%"}, **config}
    repo.commit(
        {".kernel-gate.yml": json.dumps(settings), **{name: base for name, (base, _) in changes.items()}}
    )
    repo.write({"notes.txt": "A change.", **{name: head for name, (_, head) in changes.items()}})
    run = repo.run(*flags)
    print(run.out, run.err)
    return run


def same_and_slowed(**size):
    return {
        "same.py": (layers(**size), layers(**size) + "# A comment."),
        "slowed.py": (layers(**size), layers(DETOUR, **size)),
    }


def assert_only_slowed_rows_block(rows):
    for row in rows:
        expected = ("slower", True) if row["workload"].startswith("slowed") else ("equivalent", False)
        assert (row["verdict"], row["blocking"], row["outputs"]) == (*expected, "match"), (
            row["message"] + row["log"]
        )


def log_compiles(repo):
    """Gives a file that gets a line whenever the C++ compiler makes code, as opposed to linking it."""
    log = repo.home / "compiles"
    compiler = repo.home / "g++"
    compiling = '*" -c "*|*.cpp*-shared*|*-shared*.cpp*'
    compiler.write_text(f'#!/bin/sh\ng++ "$@" || exit\ncase "$*" in {compiling}) echo "$*" >>{log};; esac\n')
    compiler.chmod(0o755)
    repo.environment["CXX"] = str(compiler)
    return log
