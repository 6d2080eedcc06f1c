"""A framework's own profiler, which names the ops. It writes a Chrome trace for the gate to read."""

from __future__ import annotations

import contextlib
import itertools
import sys
from collections.abc import Iterator
from typing import Any, Callable


class OpTracer:
    """This one is for a workload without a framework, which has only lines and kernels."""

    run: Callable[..., Any] | None = None
    """What to call while tracing, if that is not what is timed."""

    can_omit_ops = False

    @contextlib.contextmanager
    def tracing(self, records_ops: bool) -> Iterator[None]:
        """Calls that are made outside this are timed, to tell what tracing costs."""
        yield

    def stop(self, path: str) -> dict[str, Any]:
        """Writes its trace, and names it as `file`. See docs/protocol.md for the other fields."""
        return {}


def _name_modules(called: list[Any]) -> list[str]:
    """Each by its path in its model. Where there are several models, a path starts with the class."""
    inner = {id(part) for module in called for part in itertools.islice(module.modules(), 1, None)}
    outermost = [module for module in called if id(module) not in inner]
    models = [module for module in outermost if list(module.children())]
    names = {id(module): type(module).__name__ for module in called}
    for model in models:
        prefix = type(model).__name__ if len(models) > 1 else ""
        names.update({id(part): path for path, part in model.named_modules(prefix=prefix) if path})
    return [names[id(module)] for module in called]


class TorchTracer(OpTracer):
    can_omit_ops = True

    def __init__(self) -> None:
        torch = sys.modules["torch"]
        self._called_modules: list[Any] = []
        from . import native  # Its library exists only in a worker.

        native.trace_modules(torch.nn.Module._call_impl.__code__, self._called_modules)
        self._autograd = torch.autograd
        self._profile = self._autograd.profiler.profile(record_shapes=True, use_kineto=True)
        self._profile.__enter__()
        self._autograd._enable_record_function(False)

    @contextlib.contextmanager
    def tracing(self, records_ops: bool) -> Iterator[None]:
        # Lines are traced in this thread alone, and a GPU's backward pass would run in another.
        with self._autograd.set_multithreading_enabled(False):
            self._autograd._enable_record_function(records_ops)
            yield
            self._autograd._enable_record_function(False)

    def stop(self, path: str) -> dict[str, Any]:
        self._profile.__exit__(None, None, None)
        self._profile.export_chrome_trace(path)
        return {"file": path, "modules": _name_modules(self._called_modules)}
