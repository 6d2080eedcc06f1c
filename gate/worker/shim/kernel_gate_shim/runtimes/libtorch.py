"""C++ on LibTorch: a `.cpp` workload, a saved model, or a Python workload that is traced."""

from __future__ import annotations

import gc
import os
from typing import Any, Callable

import torch

from .. import native_build
from ..errors import describe_cause
from ..imports import OwnCodeFinder
from ..native_library import NativeCall, NativeLibrary
from ..program import Program
from ..torch_export import Exportable
from ..torch_files import TorchFile
from ..workload import Workload
from .pytorch_eager import Eager

FILES = ".py .cpp .pt .pth .pt2"

# TorchScript profiles a model's first calls, and then optimises it.
_REHEARSALS = 3


class LibTorch(Eager):
    compiles = True
    copies_weights = True
    _file: TorchFile | None = None

    def open(self, path: str, finder: OwnCodeFinder) -> Workload:
        if path.endswith(".py"):
            return super().open(path, finder)
        if path.endswith(".cpp"):
            library = NativeLibrary(native_build.build(path))
            return Workload(library.make_inputs, library)
        self._file = TorchFile(path)
        return Workload(self._file.make_inputs, self._file.run)

    def adapt(self, program: Program) -> Callable[..., Any]:
        if isinstance(program.run, NativeLibrary):
            return NativeCall(program.run, program.inputs)
        module = Exportable(program)
        is_package = self._file is not None and self._file.is_package
        if self._file is not None and (is_package or self._file.is_script):
            path = self._file.path
        else:
            path = program.made_once("model.pt", lambda target: _trace(program, module, target))
        runner = NativeLibrary(native_build.build(os.path.join(native_build.SOURCES, "model_runner.cpp")))
        torch._C._jit_set_texpr_fuser_enabled(False)  # It would compile in every process.
        runner.ask("kg_open_model", os.fsencode(path), is_package, program.device.encode())
        call = NativeCall(runner, module.tensors())
        for _ in range(_REHEARSALS):
            with program.rehearsal():
                call()
        return call


def _trace(program: Program, module: Exportable, path: str) -> None:
    # A model that is not among the inputs becomes constants, which may not want gradients.
    learning = [each for each in gc.get_objects() if type(each) is torch.nn.Parameter and each.requires_grad]
    for parameter in learning:
        parameter.requires_grad_(False)
    with program.rehearsal(), torch.no_grad(), describe_cause("Tracing it for LibTorch failed"):
        torch.jit.trace(module, module.tensors(), check_trace=False, strict=False).save(path)
    for parameter in learning:
        parameter.requires_grad_(True)


RUNTIME = LibTorch()
