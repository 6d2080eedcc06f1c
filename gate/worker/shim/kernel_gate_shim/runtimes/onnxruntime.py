"""An ONNX Runtime session, for a `.onnx` file or for a Python workload that is exported."""

from __future__ import annotations

from typing import Any, Callable

import onnxruntime

from ..errors import MissingPackage, Unsupported, WorkloadError
from ..onnx_models import OnnxModel, OnnxRuntimeBase
from ..program import Program

FILES = ".py .onnx"

_PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}
_ERRORS_ONLY = 3


def _open_session(path: str, threads: int, device: str) -> Any:
    options = onnxruntime.SessionOptions()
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


class OnnxRuntime(OnnxRuntimeBase):
    def require(self, device: str) -> None:
        if _PROVIDERS[device] not in onnxruntime.get_available_providers():
            raise MissingPackage("onnxruntime-gpu", "Or set `device: cpu`.")

    def start(self, model: OnnxModel, program: Program) -> Callable[..., Any]:
        session = _open_session(model.path, program.threads, program.device)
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

        def run(*_: Any) -> Any:
            session.run_with_iobinding(binding)
            return binding

        return run

    def fetch(self, result: Any) -> Any:
        return result.copy_outputs_to_cpu() if isinstance(result, onnxruntime.IOBinding) else result


RUNTIME = OnnxRuntime()
