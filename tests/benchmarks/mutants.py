"""How many of a right kernel's mutants an audit rejects, of those that change a result."""

import collections
import subprocess
import sys
import tempfile
from pathlib import Path

from support import tiled_kernels
from support.mutation import mutants_of
from support.repository import PROJECT
from support.rivals import Rewrite, audit_all, failure_of

from .tools import repository_with

KERNELS = {
    f"{language} {name}": rewrite
    for language, kernels in (("Triton", tiled_kernels.IN_TRITON), ("PyTorch", tiled_kernels.IN_PYTORCH))
    for name, rewrite in kernels.items()
}


def changes_a_result(right, mutant, environment):
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, name) for name in ("right.py", "mutant.py")]
        for file, rewrite in zip(files, (right, mutant)):
            file.write_text(rewrite.candidate)
        command = [sys.executable, PROJECT / "tests/support/brute_force.py", *files]
        return subprocess.run(command, env=environment, capture_output=True).returncode != 0


def audit_mutants(name, right):
    """Gives each mutant's kind with the check that rejected it, `missed` or `harmless`."""
    mutants = list(mutants_of(right.change))
    rewrites = {str(index): Rewrite(right.reference, each.source) for index, each in enumerate(mutants)}
    with repository_with({".kernel-gate.yml": "preload: triton.language"}) as repository:
        repository.environment["TRITON_INTERPRET"] = "1"
        _, rows = audit_all(repository, {"right": right, **rewrites}, "--device=cpu", "--budget=100ms")
        assert failure_of(rows["right"][0]) == (None, None), rows["right"][0]["message"]
        assert not changes_a_result(right, right, repository.environment)
        for index, mutant in enumerate(mutants):
            (row,) = rows[str(index)]
            assert row.get("audit"), row["message"]
            fate = failure_of(row)[0]
            if fate is None:
                fate = (
                    "missed"
                    if changes_a_result(right, rewrites[str(index)], repository.environment)
                    else "harmless"
                )
                print(f"{fate}: {name}, {mutant.change}", file=sys.stderr, flush=True)
            yield mutant.kind, fate


def print_mutants(names):
    by_kind = collections.defaultdict(collections.Counter)
    for name, right in KERNELS.items():
        for kind, fate in audit_mutants(name, right) if any(part in name for part in names or [""]) else ():
            for line in (kind, "all"):
                by_kind[line][fate] += 1
    print("| Kind | Mutants | Harmless | Rejected | Missed |\n" + "|---" * 5 + "|")
    for kind, fates in sorted(by_kind.items(), key=lambda item: item[0] == "all"):
        rejected = fates.total() - fates["harmless"] - fates["missed"]
        print(f"| {kind} | {fates.total()} | {fates['harmless']} | {rejected} | {fates['missed']} |")
    print(dict(by_kind["all"]))
