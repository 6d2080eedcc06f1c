"""An ONNX Runtime session, for a `.onnx` file or for a Python workload that is exported."""

from __future__ import annotations

import os
from typing import Any, Callable

import onnxruntime

from ..errors import MissingPackage, Unsupported, WorkloadError
from ..onnx_models import OnnxModel, OnnxRuntimeBase
from ..op_tracers import OpTracer
from ..program import Program

FILES = ".py .onnx"

_PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}
_ERRORS_ONLY = 3


def _open_session(path: str, threads: int, device: str, is_traced: bool = False) -> Any:
    options = onnxruntime.SessionOptions()
    options.enable_profiling = is_traced
    # The gate reads the trace, and cannot see a sandbox's /tmp.
    options.profile_file_prefix = os.path.join(os.environ["KERNEL_GATE_SIDE_FOLDER"], f"ops-{os.getpid()}")
    options.intra_op_num_threads = threads
    options.inter_op_num_threads = 1
    options.log_severity_level = _ERRORS_ONLY
    try:
        session = onnxruntime.InferenceSession(path, options, providers=[_PROVIDERS[device]])
    except Exception as error:
        if type(error).__name__ == "NotImplemented":
            raise Unsupported(f"ONNX Runtime lacks an operator for this dtype: {error}") from None
        raise
    if session.get_providers()[0] != _PROVIDERS[device]:
        raise WorkloadError(
            "ONNX Runtime could not start its CUDA provider, and fell back on the CPU. Install the CUDA "
            "and cuDNN that onnxruntime-gpu was built for, or set `device: cpu`"
        )
    session.disable_fallback()
    return session


def _is_fixed(shape: list[Any]) -> bool:
    """A shape that is not known at all looks like a scalar's."""
    return bool(shape) and all(isinstance(axis, int) for axis in shape)


def _bind(session: Any, model: OnnxModel, program: Program) -> Callable[..., Any]:
    names = [each.name for each in session.get_inputs()]  # An export may not use all its inputs.
    if program.device == "cpu":
        arrays = {name: model.on_host(name) for name in names}
        return lambda *_: session.run(None, arrays)

    binding = session.io_binding()
    for name in names:
        feed = model.on_gpu(name)
        binding.bind_input(name, "cuda", 0, feed.dtype, feed.shape, feed.address)
    for output in session.get_outputs():
        binding.bind_output(output.name, "cuda")
    # A run leaves its outputs bound, and the next fails if the data gives one of them another shape.
    varying = [each.name for each in session.get_outputs() if not _is_fixed(each.shape)]

    def run(*_: Any) -> Any:
        for name in varying:
            binding.bind_output(name, "cuda")
        session.run_with_iobinding(binding)
        return binding

    return run


class _SessionTracer(OpTracer):
    """Profiling is an option of a session, so it has one of its own."""

    def __init__(self, model: OnnxModel, program: Program) -> None:
        self._model = model
        self._session = _open_session(model.path, program.threads, program.device, is_traced=True)
        self.run = _bind(self._session, model, program)

    def stop(self, path: str) -> dict[str, Any]:
        start = self._session.get_profiling_start_time_ns()
        return {
            "file": self._session.end_profiling(),
            "start": start,
            "stack_traces": self._model.stack_traces(),
        }


class OnnxRuntime(OnnxRuntimeBase):
    def require(self, device: str) -> None:
        if _PROVIDERS[device] not in onnxruntime.get_available_providers():
            raise MissingPackage("onnxruntime-gpu", "Or set `device: cpu`.")
        if device == "cuda" and hasattr(onnxruntime, "preload_dlls"):  # It has since 1.21.
            onnxruntime.preload_dlls()  # The loader does not search the folders of NVIDIA's wheels.

    def start(self, model: OnnxModel, program: Program) -> Callable[..., Any]:
        return _bind(_open_session(model.path, program.threads, program.device), model, program)

    def start_tracer(self, program: Program) -> OpTracer:
        return _SessionTracer(self._model, program)

    def fetch(self, result: Any) -> Any:
        return result.copy_outputs_to_cpu() if isinstance(result, onnxruntime.IOBinding) else result


RUNTIME = OnnxRuntime()
