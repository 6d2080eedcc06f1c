"""One row's function and inputs, as a runtime gets them."""

from __future__ import annotations

import contextlib
import dataclasses
import os
from collections.abc import Iterator
from typing import Any, Callable

from . import arrays
from .leaves import Leaf, flatten


@dataclasses.dataclass
class Program:
    """All its functions take `inputs` by position."""

    run: Callable[..., Any]
    before_call: Callable[..., Any] | None
    wait: Callable[..., Any] | None
    inputs: tuple[Any, ...]
    dtype: str
    device: str
    threads: int
    folder: str
    """For what is made from it. This side's workers for this row share it, for the length of a run."""

    def made_once(self, name: str, make: Callable[[str], None]) -> str:
        """The path of a file in `folder`. The row's first worker, which runs alone, makes it."""
        path = os.path.join(self.folder, name)
        if not os.path.exists(path + ".done"):
            os.makedirs(self.folder, exist_ok=True)
            make(path)
            open(path + ".done", "w").close()
        return path

    def leaves(self) -> list[Leaf]:
        return flatten("inputs", self.inputs)

    def gradients(self) -> list[tuple[Any, Any]]:
        """The tensors among the inputs that have one, each with it."""
        pairs = [(leaf.value, arrays.gradient_of(leaf.value)) for leaf in self.leaves()]
        return [pair for pair in pairs if pair[1] is not None]

    def prepare_call(self) -> None:
        if self.before_call is not None:
            self.before_call(*self.inputs)

    def restorers(self, paths: set[str] | None = None) -> list[Callable[[], None]]:
        """Functions that give these inputs and gradients, or all, their present state back."""
        steps = []
        for leaf in self.leaves():
            if arrays.is_array(leaf.value) and (
                arrays.is_writable(leaf.value) if paths is None else leaf.path in paths
            ):
                steps.append(arrays.restorer(leaf.value))
            if arrays.is_tensor(leaf.value) and (
                leaf.value.is_leaf if paths is None else leaf.path + ".grad" in paths
            ):
                steps.append(arrays.gradient_restorer(leaf.value))
        return steps

    @contextlib.contextmanager
    def rehearsal(self) -> Iterator[None]:
        """Surrounds a call that is to leave no trace in the inputs."""
        steps = self.restorers()
        self.prepare_call()
        yield
        for step in steps:
            step()
