"""Slowdowns whose cause is not where the time goes."""

import pytest

from support.planted import explanation_of
from support.workloads import WIDE_BAND

# A decoder that keeps its past states, unless it is told not to.
DECODER = """
import torch
from torch import nn

class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.mlp = nn.ModuleDict({"up": nn.Linear(256, 2048), "down": nn.Linear(2048, 256)})

    def forward(self, x):
        return self.mlp.down(self.mlp.up(x))

class Decoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.h = nn.ModuleList(Block() for _ in range(2))

    def forward(self, x):
        for block in self.h:
            x = block(x)
        return x[-1:]

    @torch.no_grad()
    def generate(self, tokens, use_cache=True):
        latest = self(tokens)
        for _ in range(4):
            tokens = torch.cat([tokens, latest])
            latest = self(latest if use_cache else tokens)
        return latest
"""
GENERATION = """
import torch
from decoder import Decoder
from settings import OPTIONS

model = Decoder()

def make_inputs(batch_size):
    return torch.randn(96, 256)

def run(tokens):
    return model.generate(tokens, **OPTIONS)
"""

REDUCE = """
def brightest(image):
    scale = 2 * 3
    return image.amax(0) * scale
"""
IMAGE = """
import torch
from reduce import brightest

def make_inputs(batch_size):
    return torch.rand(4, 256, 256), torch.rand(256, 256, 4)

def run(planes, pixels):
    limit = planes[0, 0] * 0.5
    name = f"an image of {len(planes)} planes"
    image = planes
    total = limit.sum()
    return brightest(image) + total
"""


def first_cause(run):
    cause = run.row["profile"]["causes"][0]
    return cause["source"]["file"], cause["source"]["text"]


@pytest.fixture
def decoder(repo):
    """As a library that is installed, whose lines are not traced."""
    (repo.home / "site").mkdir()
    (repo.home / "site/decoder.py").write_text(DECODER)
    repo.environment["PYTHONPATH"] = str(repo.home / "site")
    repo.commit({"bench.py": GENERATION, "settings.py": "OPTIONS = {}\n"})


@pytest.mark.usefixtures("decoder")
@pytest.mark.slow
def test_a_setting_that_turns_a_cache_off_is_named_with_the_module_and_its_new_shapes(repo):
    repo.write({"settings.py": "OPTIONS = dict(use_cache=False)\n"})
    run = repo.run(*WIDE_BAND)
    assert first_cause(run) == ("settings.py", "OPTIONS = dict(use_cache=False)")
    first = run.row["ops"][0]
    assert (first["name"], first["module"][:2], first["calls"]) == (
        "aten::addmm",
        "h.",
        {"base": 8, "head": 8},
    )
    assert (first["input"]["differs_in"], first["input"]["base"][:3], first["touched"]) == (
        "shape",
        "[1,",
        False,
    )
    assert explanation_of(run, "bench.py").startswith("(batch 1) The cause is the edit at `settings.py:1`")


@pytest.mark.usefixtures("decoder")
def test_a_profile_keeps_modules_and_prefill_apart_and_counts_the_weights(repo):
    row = repo.profile().row
    products = [op for op in row["ops"] if op["name"] == "aten::addmm"]
    found = sorted((op["module"][4:], op["modules"], op["calls"]) for op in products)
    assert found == [("mlp.down", 2, 2), ("mlp.down", 2, 8), ("mlp.up", 2, 2), ("mlp.up", 2, 8)]
    assert 8 < row["memory"]["host"] / 2**20 < 14


def test_a_view_that_slows_an_op_in_another_file_is_named_among_harmless_edits(repo):
    repo.commit({"bench.py": IMAGE, "reduce.py": REDUCE, ".kernel-gate.yml": "outputs: ignore"})
    head = IMAGE.replace("image = planes", "image = pixels.permute(2, 0, 1)").replace("* 0.5", "/ 2")
    repo.write({"bench.py": head, "reduce.py": REDUCE.replace("2 * 3", "6")})
    run = repo.run(*WIDE_BAND)
    assert first_cause(run) == ("bench.py", "image = pixels.permute(2, 0, 1)")
    first = run.row["ops"][0]
    assert (first["name"], first["source"]["file"]) == ("aten::amax", "reduce.py")
    assert first["input"] == {"differs_in": "strides", "base": "[65536, 256, 1]", "head": "[1, 1024, 4]"}


def test_the_profilers_own_cost_is_not_charged_to_untouched_lines(repo):
    repo.commit({"bench.py": IMAGE, "reduce.py": REDUCE})
    repo.write(
        {"bench.py": IMAGE.replace("    image = planes", "    text = f'{pixels}'\n    image = planes")}
    )
    run = repo.run(*WIDE_BAND)
    assert first_cause(run) == ("bench.py", "text = f'{pixels}'")
    shares = [op["share"] for op in run.row["ops"]]
    assert sum(shares) + run.row["profile"]["unexplained"] == pytest.approx(1)
    assert sum(shares) <= 1.001
    assert (
        sum(op["share"] for op in run.row["ops"] if "an image of" in (op["source"] or {}).get("text", ""))
        < 0.05
    )


def test_a_lost_cache_is_found_by_undoing_it_and_the_snapshot_is_whole_afterwards(repo):
    table = (
        "import functools\n@functools.cache\ndef table(size):\n"
        "    steps = sorted(range(size), key=str)\n    return steps[-1]\n"
    )
    bench = (
        "from table import table\ndef make_inputs(batch_size): return (5000,)\n"
        "def run(size):\n    return table(size)\n"
    )
    repo.commit({"table.py": table, "a.py": bench, "b.py": bench})
    head = table.partition("cache\n")[2].replace("steps", "ordered").replace("[-1]", "[size - 1]")
    repo.write(
        {"table.py": head, **dict.fromkeys(("a.py", "b.py"), bench.replace("(size)\n", "(size=size)\n"))}
    )
    for row in repo.run(*WIDE_BAND, "--runtimes", "python").rows:
        (cause,) = row["profile"]["causes"]
        assert (cause["source"]["file"], cause["certain"]) == ("table.py", True)
        assert row["ops"][0]["share"] > 0.3
