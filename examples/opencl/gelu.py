"""An OpenCL kernel, with no PyTorch. PoCL runs it on the CPU."""

import os
from typing import Any

import numpy
import pyopencl

# One worker thread, as the row has one core.
os.environ.setdefault("POCL_MAX_PTHREAD_COUNT", "1")

SOURCE = """
__kernel void gelu(__global const float* x, __global float* y) {
  const size_t index = get_global_id(0);
  y[index] = 0.5f * x[index] * (1.0f + erf(x[index] * M_SQRT1_2_F));
}
"""

context = pyopencl.create_some_context(interactive=False)
queue = pyopencl.CommandQueue(context)
gelu = pyopencl.Program(context, SOURCE).build().gelu


def make_inputs(batch_size: int) -> tuple[Any, ...]:
    x = numpy.random.standard_normal(batch_size * 1024).astype(numpy.float32)
    source = pyopencl.Buffer(context, pyopencl.mem_flags.COPY_HOST_PTR, hostbuf=x)
    return source, pyopencl.Buffer(context, pyopencl.mem_flags.WRITE_ONLY, x.nbytes), numpy.zeros_like(x)


def run(source: Any, target: Any, result: Any) -> None:
    gelu(queue, result.shape, None, source, target)
    pyopencl.enqueue_copy(queue, result, target, is_blocking=False)


def wait_for_work(*_: Any) -> None:
    queue.finish()
