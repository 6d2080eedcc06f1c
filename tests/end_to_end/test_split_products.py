"""The code that the recipe "split products" copies. On the CPU, Triton interprets its kernels."""

import json
import os
import subprocess
import sys

import pytest

from support.gpu_marks import needs_gpu
from support.repository import PROJECT


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
def test_split_products_are_as_accurate_as_float32(device):
    pytest.importorskip("triton")
    files = (
        PROJECT / "tests/support/split_products_errors.py",
        PROJECT / "gate/optimize/recipes/split_products.py",
    )
    environment = {**os.environ, "TRITON_INTERPRET": str(int(device == "cpu"))}
    found = json.loads(subprocess.check_output([sys.executable, *files, device], env=environment))
    assert all(split < max(2 * plain, 4e-7) for split, plain in found["kernels"]), found
    if device == "cuda":
        split, plain = found["layers"]
        assert split < plain and found["has_gradient"], found
        assert found["mapped"][0] == found["mapped"][1]
