"""The gate's reading of machine code, against NVIDIA's own tools, which come with Triton. It needs no GPU."""

import random
import re
import subprocess
from pathlib import Path

import pytest

from support.repository import PROJECT

triton = pytest.importorskip("triton")
tl = triton.language
TOOLS = Path(triton.__file__).parent / "backends/nvidia/bin"


@triton.jit
def product(a, c, size: tl.constexpr):
    tile = tl.arange(0, size)[:, None] * size + tl.arange(0, size)[None, :]
    tl.store(c + tile, tl.dot(tl.load(a + tile), tl.load(a + tile + size * size)))


@triton.jit
def pointwise(a, c, size: tl.constexpr):
    x = tl.load(a + tl.arange(0, size))
    tl.store(c + tl.arange(0, size), tl.maximum(x * x, x + 1) + tl.sum(x))


@pytest.fixture
def compiled(tmp_path, monkeypatch):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("TRITON_DEFAULT_FP_FUSION", "1")

    def compile_for(architecture, kernel, dtype, size, **options):
        signature = {"a": f"*{dtype}", "c": "*fp32", "size": "constexpr"}
        source = triton.compiler.ASTSource(kernel, signature, {"size": size})
        target = triton.backends.compiler.GPUTarget("cuda", architecture, 32)
        return triton.compile(source, target=target, options=options).asm["cubin"]

    return compile_for


def read(cubin):
    done = subprocess.run(
        [PROJECT / "build/tests/describe_cubin"], input=cubin, capture_output=True, check=True
    )
    return done.stdout.split()


@pytest.mark.parametrize(
    ("architecture", "kernel", "dtype", "size", "feature"),
    [
        (80, product, "fp16", 32, "tensor"),
        (80, product, "i8", 32, "tensor"),
        (89, product, "fp8e4nv", 32, "tensor"),
        (90, product, "bf16", 64, "tensor"),
        (100, product, "fp16", 64, "tensor"),
        (90, pointwise, "fp64", 256, "float64"),
        (120, pointwise, "fp64", 256, "float64"),
        (90, pointwise, "fp32", 8192, "spills"),
    ],
)
def test_counts_are_those_of_the_disassembler(compiled, tmp_path, architecture, kernel, dtype, size, feature):
    cubin = tmp_path / "kernel.cubin"
    options = {"maxnreg": 32} if feature == "spills" else {}
    cubin.write_bytes(compiled(architecture, kernel, dtype, size, **options))
    listing = subprocess.check_output([TOOLS / "nvdisasm", "-c", cubin], text=True)
    opcodes = re.findall(r"^\s+/\*[0-9a-f]{4,}\*/\s+(?:@\S+\s+)?(\w+)", listing, re.MULTILINE)
    usage = subprocess.check_output([TOOLS / "cuobjdump", "-res-usage", cubin], text=True)
    expected = {
        "instructions": len(opcodes),
        "float64": sum(opcode in ("DADD", "DMUL", "DFMA", "DSETP", "DMMA") for opcode in opcodes),
        "tensor": sum(opcode.endswith("MMA") for opcode in opcodes),
        "spills": int(re.search(r"STACK:(\d+)", usage)[1]),
    }
    name, _, *counts = read(cubin.read_bytes())
    assert (name.decode(), [int(count) for count in counts]) == (kernel.__name__, list(expected.values()))
    assert expected[feature] > 0


def test_a_damaged_file_is_read_without_a_crash(compiled):
    cubin = compiled(90, pointwise, "fp32", 256)
    draws = random.Random(1)
    for _ in range(200):
        damaged = bytearray(cubin[: draws.randrange(len(cubin))] if draws.random() < 0.3 else cubin)
        for _ in range(50 if damaged else 0):
            damaged[draws.randrange(len(damaged))] = draws.randrange(256)
        read(bytes(damaged))
    assert read(b"not a cubin") == []
