"""The gate, with its defaults, on libraries from PyPI."""

import contextlib
import importlib.util
import os
import shutil
import time

from .tools import repository_with

KORNIA_OPS = {
    "blur": "kornia.filters.gaussian_blur2d(x, (5, 5), (1.5, 1.5))",
    "sobel": "kornia.filters.sobel(x)",
    "hsv": "kornia.color.rgb_to_hsv(x)",
    "rotate": "kornia.geometry.rotate(x, torch.full((len(x),), 30.0))",
}
KORNIA = f"""
import kornia, torch
OPS = {{{", ".join(f"{name!r}: lambda x: {call}" for name, call in KORNIA_OPS.items())}}}
def make_inputs(batch_size, op): return torch.rand(batch_size, 3, 128, 128), op
def run(x, op): return OPS[op](x)
"""
KORNIA_CONFIG = "device: cpu\nbatch_sizes: [1, 4]\nworkloads:\n  - path: bench.py\n    cases:\n" + "".join(
    f"      {name}: {{op: {name}}}\n" for name in KORNIA_OPS
)
# Added to kornia/filters/__init__.py.
WRAPPED_BLUR = """
_blur, _calls = gaussian_blur2d, __import__("itertools").count(1)
def gaussian_blur2d(x, *sizes):
    {}
"""
KORNIA_CHANGES = {
    "a comment": "# A comment.",
    "every 150th blur is made 30 times": WRAPPED_BLUR.format(
        "return [_blur(x, *sizes) for _ in range(1 if next(_calls) % 150 else 30)][0]"
    ),
}

GENERATE = """
import torch, transformers
from settings import OPTIONS
model = transformers.AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2").eval()
def make_inputs(batch_size): return torch.randint(50000, (batch_size, 16))
def run(tokens): return model.generate(tokens, max_new_tokens=4, do_sample=False, pad_token_id=0, **OPTIONS)
"""


@contextlib.contextmanager
def kornia_repository(files):
    with repository_with({**files, ".gitignore": "__pycache__\n.benchmarks\n"}) as repository:
        (installed,) = importlib.util.find_spec("kornia").submodule_search_locations
        shutil.copytree(installed, repository.root / "kornia", ignore=shutil.ignore_patterns("*.pyc"))
        repository.commit()
        yield repository


def print_run(library, change, repository):
    start = time.monotonic()
    run = repository.run()
    print(f"| {library} | {change} | {run.headline} | {time.monotonic() - start:.0f} s |", flush=True)
    for warning in (run.result or {}).get("warnings", []):
        print("   ", warning)


def print_runs():
    print("| Library | Change | Result | Time |\n|---|---|---|---|")
    for change, text in KORNIA_CHANGES.items():
        with kornia_repository({"bench.py": KORNIA, ".kernel-gate.yml": KORNIA_CONFIG}) as repository:
            with (repository.root / "kornia/filters/__init__.py").open("a") as file:
                file.write(text)
            print_run("kornia", change, repository)

    from huggingface_hub import constants, snapshot_download

    snapshot_download("distilbert/distilgpt2", allow_patterns=["*.json", "model.safetensors"])
    files = {"bench.py": GENERATE, "settings.py": "OPTIONS = {}\n", ".kernel-gate.yml": "device: cpu"}
    for change, options in {"a comment": "{}  # A comment.", "no cache": "dict(use_cache=False)"}.items():
        with repository_with(files) as repository:
            repository.environment.update(HF_HUB_CACHE=os.fspath(constants.HF_HUB_CACHE), HF_HUB_OFFLINE="1")
            repository.write({"settings.py": f"OPTIONS = {options}\n"})
            print_run("transformers", change, repository)
