"""A hundred rows of kornia from PyPI, of which a change reaches five, beside pytest-benchmark."""

import sys
import time

from .public import kornia_repository

OPS = {
    "blur": "K.filters.gaussian_blur2d(x, (5, 5), (1.5, 1.5))",
    "box": "K.filters.box_blur(x, (3, 3))",
    "median": "K.filters.median_blur(x, (3, 3))",
    "sobel": "K.filters.sobel(x)",
    "laplacian": "K.filters.laplacian(x, 3)",
    "gradient": "K.filters.spatial_gradient(x)",
    "hsv": "K.color.rgb_to_hsv(x)",
    "lab": "K.color.rgb_to_lab(x)",
    "gray": "K.color.rgb_to_grayscale(x)",
    "yuv": "K.color.rgb_to_yuv(x)",
    "ycbcr": "K.color.rgb_to_ycbcr(x)",
    "gamma": "K.enhance.adjust_gamma(x, 2.0)",
    "contrast": "K.enhance.adjust_contrast(x, 0.5)",
    "solarize": "K.enhance.solarize(x)",
    "invert": "K.enhance.invert(x)",
    "rotate": "K.geometry.rotate(x, torch.full((len(x),), 30.0))",
    "resize": "K.geometry.resize(x, (48, 48))",
    "flip": "K.geometry.hflip(x)",
    "pyramid": "K.geometry.pyrdown(x)",
    "dilation": "K.morphology.dilation(x, torch.ones(3, 3))",
}
SIZES = [1, 2, 3, 4, 8]
TABLE = f"""
import kornia as K, torch
OPS = {{{", ".join(f"{name!r}: lambda x: {call}" for name, call in OPS.items())}}}
"""
FILES = {
    "test_ops.py": f"""{TABLE}
import pytest
@pytest.mark.parametrize("size", {SIZES})
@pytest.mark.parametrize("op", OPS)
def test_op(benchmark, op, size):
    benchmark(OPS[op], torch.rand(size, 3, 64, 64))
""",
    "ops.py": f"""{TABLE}
def make_inputs(batch_size, op): return torch.rand(batch_size, 3, 64, 64), op
def run(x, op): return OPS[op](x)
""",
    ".kernel-gate.yml": f"device: cpu\nbatch_sizes: {SIZES}\nworkloads:\n  - path: ops.py\n    cases:\n"
    + "".join(f"      {name}: {{op: {name}}}\n" for name in OPS),
}
EDITED = "kornia/color/hsv.py"
# Each goes before the first statement of rgb_to_hsv.
EDITS = {"harmless": "unused = 0", "a needless copy": "image = (image + 0).flip(-1).flip(-1)"}


def edit(repository, statement):
    repository.git("checkout", EDITED)
    file = repository.root / EDITED
    before, quotes, after = file.read_text().partition('\n    """\n')
    assert "def rgb_to_hsv" in before
    file.write_text(f"{before}{quotes}    {statement}\n{after}")


def seconds_of(action):
    start = time.monotonic()
    return action(), time.monotonic() - start


def print_runs():
    print("| Change | Tool | Result | Time | Share |\n" + "|---" * 5 + "|")
    with kornia_repository(FILES) as repository:
        repository.spares_rows = True

        def run_peer():
            command = (
                "env",
                "OMP_NUM_THREADS=1",
                sys.executable,
                "-m",
                "pytest",
                "-q",
                "-p",
                "no:cacheprovider",
            )
            return seconds_of(lambda: repository.call(*command, "test_ops.py"))[1]

        at_base = run_peer()
        for change, statement in EDITS.items():
            edit(repository, statement)
            peer = at_base + run_peer()
            print(f"| {change} | pytest-benchmark | | {peer:.0f} s | |")
            for form, arguments in {"the suite": ("--", "pytest", "test_ops.py"), "a workload": ()}.items():
                run, seconds = seconds_of(lambda arguments=arguments: repository.run(*arguments))
                times = f"{seconds:.0f} s | {seconds / peer:.2f}"
                print(f"| {change} | kernel-gate, {form} | {run.headline} | {times} |", flush=True)
