"""A TensorRT engine, built from the ONNX form for one row's shapes. It needs TensorRT 10 or later."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any, Callable

import numpy

from .. import artefacts, cuda_driver
from ..errors import CompileError, WorkloadError, require_package
from ..gpu_array import GpuArray
from ..onnx_models import OnnxModel, OnnxRuntimeBase
from ..program import Program

FILES = ".py .onnx"
DEVICE = "cuda"


def _build_engine(trt: Any, logger: Any, model: OnnxModel, path: str) -> None:
    builder = trt.Builder(logger)
    # With the model's own dtypes, so that a row's dtype means what it says.
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, logger)
    if not parser.parse_from_file(model.path):
        errors = (str(parser.get_error(index)) for index in range(parser.num_errors))
        raise CompileError("TensorRT cannot read the model", "\n".join(errors))
    profile = builder.create_optimization_profile()
    for name in (network.get_input(index).name for index in range(network.num_inputs)):
        shape = model.on_gpu(name).shape
        profile.set_shape(name, shape, shape, shape)
    config = builder.create_builder_config()
    config.add_optimization_profile(profile)
    engine = builder.build_serialized_network(network, config)
    if engine is None:
        raise CompileError("TensorRT could not build an engine", "\n".join(logger.errors))
    with open(path, "wb") as file:
        file.write(engine)


def _make_logger(trt: Any) -> Any:
    class Logger(trt.ILogger):  # type: ignore[misc]
        def __init__(self) -> None:
            trt.ILogger.__init__(self)
            self.errors: list[str] = []

        def log(self, severity: Any, message: str) -> None:
            if severity in (trt.ILogger.INTERNAL_ERROR, trt.ILogger.ERROR):
                self.errors.append(message)

    return Logger()


class TensorRt(OnnxRuntimeBase):
    def require(self, device: str) -> None:
        self._trt = require_package("tensorrt")
        self._logger = _make_logger(self._trt)

    def start(self, model: OnnxModel, program: Program) -> Callable[..., Any]:
        trt, logger = self._trt, self._logger

        def ingredients() -> Iterator[bytes]:
            shapes = [model.on_gpu(name).shape for name in model.feeds]
            yield repr([trt.__version__, cuda_driver.use_gpu(), shapes]).encode()
            yield from model.content()

        shortcut = os.path.join(program.folder, "engine")
        path = artefacts.cached(
            "engines", shortcut, ingredients, lambda target: _build_engine(trt, logger, model, target)
        )
        self._loader = trt.Runtime(logger)
        with open(path, "rb") as file:
            engine = self._engine = self._loader.deserialize_cuda_engine(file.read())
        context = engine.create_execution_context()
        names = [engine.get_tensor_name(index) for index in range(engine.num_io_tensors)]
        arrays = {
            name: model.on_gpu(name)
            for name in names
            if engine.get_tensor_mode(name) == trt.TensorIOMode.INPUT
        }
        for name, array in arrays.items():
            context.set_input_shape(name, array.shape)
        outputs = {}
        for name in (name for name in names if name not in arrays):
            shape = list(context.get_tensor_shape(name))
            if any(axis < 0 for axis in shape):
                raise WorkloadError(
                    f"The shape of the output `{name}` depends on the data, which is not supported"
                )
            outputs[name] = GpuArray(numpy.dtype(trt.nptype(engine.get_tensor_dtype(name))).name, shape)
        for name, array in {**arrays, **outputs}.items():
            context.set_tensor_address(name, array.address)
        results = list(outputs.values())
        stream = cuda_driver.make_stream()  # On the default one, TensorRT synchronises in every call.

        def run(*_: Any) -> Any:
            if not context.execute_async_v3(stream):
                raise CompileError("TensorRT could not run the engine", "\n".join(logger.errors))
            return results

        return run


RUNTIME = TensorRt()
