"""How often the report's first line names a slowdown that was planted in a library from PyPI.

Each head also has harmless edits in the code that runs. The anchors are those of the releases in RELEASES.
"""

import importlib.metadata
import importlib.util
import json
import re
import shutil
import sys
from typing import NamedTuple

from .tools import repository_with

RELEASES = {"kornia": "0.10.0", "transformers": "5.27.1", "liger_kernel": "0.8.7"}


class Edit(NamedTuple):
    """Replaces the first `old` after `after`. A new line gets the indentation of the one before it."""

    file: str
    after: str
    old: str
    new: str

    def apply(self, package):
        """Gives the numbers of the lines that it wrote."""
        path = package / self.file
        text = path.read_text()
        start = text.index(self.old, text.index(self.after))
        indent = re.match(" *", text[:start].rpartition("\n")[2] + self.old)[0]
        path.write_text(text[:start] + self.new.replace("\n", "\n" + indent) + text[start + len(self.old) :])
        first = text.count("\n", 0, start) + 1
        return range(first, first + self.new.count("\n") + 1)


def before(file, after, old, lines):
    return Edit(file, after, old, f"{lines}\n{old}")


def on_image(call, size=128):
    return f"""
import kornia, torch
def make_inputs(batch_size): return torch.rand(2, 3, {size}, {size})
def run(x): return kornia.{call}
"""


FILTER, SOBEL, HSV = "filters/filter.py", "filters/sobel.py", "color/hsv.py"
WARP, MEDIAN = "geometry/transform/affwarp.py", "filters/median.py"
KORNIA_HARMLESS = [
    Edit(FILTER, "def filter2d(", "tmp_kernel.shape[-2:]", "tmp_kernel.size(-2), tmp_kernel.size(-1)"),
    Edit(SOBEL, "def sobel(", "edges[:, :, 0]", "edges.select(2, 0)"),
    Edit(HSV, "def rgb_to_hsv(", "image.amin(-3)", "torch.amin(image, dim=-3)"),
    Edit(HSV, "def rgb_to_hsv(", "(h / 6.0)", "h.div(6.0)"),
    Edit(WARP, "def affine(", "tensor.shape[-2]", "tensor.size(-2)"),
    Edit(MEDIAN, "def median_blur(", "input.shape[1] == 0", "not input.shape[1]"),
]
KORNIA = {
    "a transposed view feeds a reduction": (
        on_image("color.rgb_to_hsv(x)"),
        before(
            HSV,
            "def rgb_to_hsv(",
            "max_rgb =",
            "image = image.permute(0, 3, 2, 1).contiguous().permute(0, 3, 2, 1)",
        ),
    ),
    "float64 reaches a convolution in another file": (
        on_image("filters.gaussian_blur2d(x, (31, 31), (4.0, 4.0)).float()"),
        before(
            "filters/gaussian.py",
            "_to_floating(input)",
            "return _gaussian_blur2d(input, k",
            "input = input.double()",
        ),
    ),
    "a default changes": (
        on_image("filters.gaussian_blur2d(x, (31, 31), (4.0, 4.0))"),
        Edit(
            "filters/gaussian.py", "def gaussian_blur2d(", "separable: bool = True", "separable: bool = False"
        ),
    ),
    "a message formats a tensor": (
        on_image("filters.sobel(x)", 64),
        before(SOBEL, "def spatial_gradient(", "b, c, h, w =", 'message = f"bad kernel {kernel}"'),
    ),
    "a helper is called again": (
        on_image("filters.sobel(x)"),
        Edit(
            SOBEL, "def sobel(", "edges[:, :, 1]", "spatial_gradient(input, normalized=normalized)[:, :, 1]"
        ),
    ),
    "a fast path is lost": (
        on_image("filters.median_blur(x, 3)", 64),
        Edit(MEDIAN, "def median_blur(", "and ky == kx", "and ky == kx > 3"),
    ),
    "a check reads every element": (
        on_image("geometry.rotate(x, torch.full((2,), 30.0))"),
        before(WARP, "def rotate(", "if center is None", "assert tensor.unique().numel() > 1"),
    ),
}

MODEL = """
import torch, transformers
def make_inputs(batch_size):
    config = transformers.{config}
    return transformers.AutoModelForCausalLM.from_config(config).eval(), torch.randint(4000, (1, {tokens}))
def run(model, tokens):
    {body}
"""
_LLAMA = (
    "LlamaConfig(vocab_size=4000, hidden_size=256, intermediate_size=704, "
    "num_hidden_layers=4, num_attention_heads=8)"
)
_GPT2 = "GPT2Config(vocab_size=16000, n_embd=256, n_layer=4, n_head=8, bos_token_id=0, eos_token_id=None)"
_FORWARD = "with torch.no_grad(): return model(tokens).logits"
_GENERATE = "return model.generate(tokens, max_new_tokens=3, do_sample=False, pad_token_id=0)"
LLAMA = MODEL.format(config=_LLAMA, tokens=48, body=_FORWARD)
GPT2 = MODEL.format(config=_GPT2, tokens=48, body=_FORWARD)
GENERATION = MODEL.format(config=_GPT2, tokens=32, body=_GENERATE)
TRAINING = MODEL.format(
    config=_LLAMA, tokens=32, body="model.zero_grad(); model(tokens, labels=tokens).loss.backward()"
)
LLAMA_FILE, GPT2_FILE, GENERATE_FILE = (
    "models/llama/modeling_llama.py",
    "models/gpt2/modeling_gpt2.py",
    "generation/utils.py",
)
TRANSFORMERS_HARMLESS = [
    Edit(LLAMA_FILE, "class LlamaRMSNorm", ".pow(2)", ".square()"),
    Edit(LLAMA_FILE, "class LlamaDecoderLayer", "residual + hidden_states", "hidden_states + residual"),
    Edit(GPT2_FILE, "class GPT2MLP", "self.dropout(hidden_states)", "self.dropout(input=hidden_states)"),
    Edit("pytorch_utils.py", "class Conv1D", "x.view(size_out)", "x.reshape(size_out)"),
]
TRANSFORMERS = {
    "weights are stored transposed": (
        GENERATION,
        Edit("pytorch_utils.py", "class Conv1D", "torch.empty(nx, nf)", "torch.empty(nx, nf, 2)[..., 0]"),
    ),
    "generation keeps all logits": (
        GENERATION,
        Edit(GENERATE_FILE, "if self._supports_logits_to_keep() and", '"] = 1', '"] = 0'),
    ),
    "an activation works in float64": (
        GPT2,
        Edit(
            GPT2_FILE, "class GPT2MLP", "self.act(hidden_states)", "self.act(hidden_states.double()).float()"
        ),
    ),
    "a projection runs twice": (
        LLAMA,
        before(
            LLAMA_FILE,
            "class LlamaMLP",
            "down_proj = self.down_proj(",
            "assert self.gate_proj(x).isfinite().all()",
        ),
    ),
    "a rotation loops over heads": (
        LLAMA,
        Edit(
            LLAMA_FILE,
            "def apply_rotary_pos_emb",
            "rotate_half(q)",
            "torch.stack([rotate_half(t) for h in q.unbind(1) for t in [h.clone()]], 1)",
        ),
    ),
    "a constructor picks a dearer module": (
        LLAMA,
        Edit(
            LLAMA_FILE,
            "class LlamaMLP",
            "ACT2FN[config.hidden_act]",
            "nn.Sequential(nn.Mish(), nn.Mish(), nn.SiLU())",
        ),
    ),
    "an index makes the backward pass slow": (
        TRAINING,
        before(
            LLAMA_FILE,
            "class LlamaForCausalLM",
            "loss = None",
            "logits = logits[..., torch.arange(logits.size(-1)).repeat(4)][..., : logits.size(-1)]",
        ),
    ),
}

LIGER = """
import torch
from liger_kernel.ops.{module} import {function} as function
def make_inputs(batch_size, dtype, device):
    x, y, gradient = (torch.randn({rows}, {width}, dtype=torch.bfloat16, device=device) for _ in range(3))
    return x.requires_grad_(), {second}.requires_grad_(), gradient
def run(x, second, gradient):
    result = function.apply(x, second{rest})
    {end}
"""


def gated(module, function, rows=8192, width=4096):
    return LIGER.format(
        module=module, function=function, rows=rows, width=width, second="y", rest="", end="return result"
    )


def norm(rows=8192, width=4096):
    return LIGER.format(
        module="rms_norm",
        function="LigerRMSNormFunction",
        rows=rows,
        width=width,
        second="y[0].clone()",
        rest=', 1e-6, 0.0, "llama", False',
        end="return torch.autograd.grad(result, (x, second), gradient)",
    )


SWIGLU, GEGLU, NORM = "ops/swiglu.py", "ops/geglu.py", "ops/rms_norm.py"
LIGER_HARMLESS = [
    Edit(SWIGLU, "def swiglu_forward", "torch.empty_like(a)", "a.new_empty(a.shape)"),
    Edit(GEGLU, "def geglu_forward", "a.shape[0]", "len(a)"),
    Edit(NORM, "def rms_norm_backward", "dX.view(*shape)", "dX.reshape(shape)"),
    Edit(NORM, "def _rms_norm_forward_kernel", "col_offsets < n_cols", "n_cols > col_offsets"),
]
LIGER_KERNEL = {
    "a kernel computes in float64": (
        gated("geglu", "LigerGELUMulFunction"),
        Edit(
            GEGLU,
            "def _geglu_tanh_forward_kernel",
            "tanh(tanh_arg)",
            "tanh(tanh_arg.to(tl.float64)).to(tl.float32)",
        ),
    ),
    "a device function gets dearer": (
        gated("swiglu", "LigerSiLUMulFunction"),
        Edit(SWIGLU, "def silu", "tl.sigmoid(x)", "(1 / (1 + tl.exp(-x.to(tl.float64)))).to(tl.float32)"),
    ),
    "a helper picks too few warps": (
        norm(2048, 16384),
        Edit("ops/utils.py", "elif BLOCK_SIZE >= 8192", "num_warps = 16", "num_warps = 4"),
    ),
    "the backward kernel's grid shrinks": (
        norm(),
        Edit(NORM, "def rms_norm_backward", ".multi_processor_count", ".multi_processor_count // 4"),
    ),
    "the backward pass copies": (
        norm(),
        before(NORM, "def rms_norm_backward", "n_rows, n_cols =", "dY = dY.T.contiguous().T.contiguous()"),
    ),
    "the forward pass waits for the GPU": (
        gated("swiglu", "LigerSiLUMulFunction"),
        before(SWIGLU, "def swiglu_forward", "n_rows =", "assert not a.isnan().any()"),
    ),
}

LIBRARIES = {
    "cpu": [("kornia", KORNIA, KORNIA_HARMLESS), ("transformers", TRANSFORMERS, TRANSFORMERS_HARMLESS)],
    "cuda": [("liger_kernel", LIGER_KERNEL, LIGER_HARMLESS)],
}


def judge(run, file, lines):
    """By the first sentence of the explanation."""
    found = re.search(r"The (likeliest )?cause is the edit at `(.+?):(\d+)`", " ".join(run.out.split()))
    if not found:
        return "none named", ""
    is_right = found[2] == file and int(found[3]) in lines
    return "right" if is_right else "wrong", "likeliest" if found[1] else "certain"


def gate_plant(repository, library, harmless, workload, plant):
    repository.git("reset", "--hard")
    repository.commit({"bench.py": workload})
    for edit in harmless:
        edit.apply(repository.root / library)
    lines = plant.apply(repository.root / library)
    repository.spares_rows = True
    run = repository.run()
    print(run.out or run.err, file=sys.stderr, flush=True)
    profile = run.row.get("profile", {})
    metric = run.row["metrics"].get(profile.get("metric"))
    shares = [f"{cause['share']:.0%}" for cause in profile.get("causes", [])]
    return [
        f"{metric['change']['median']:+.0%}" if metric else run.row["verdict"],
        *judge(run, f"{library}/{plant.file}", lines),
        "".join(shares[:1]),
        f"{profile.get('unexplained', 1):.0%}",
    ]


def print_runs(device, names):
    print(
        "| Library | Slowdown | Change | First line | Stated as | Its share | Unexplained |\n"
        + "|---" * 7
        + "|"
    )
    for library, plants, harmless in LIBRARIES[device]:
        chosen = [name for name in plants if any(part in f"{library} {name}" for part in names or [""])]
        if not chosen:
            continue
        version = importlib.metadata.version(library)
        assert version == RELEASES[library], f"Install {library}=={RELEASES[library]}, not {version}."
        files = {
            ".kernel-gate.yml": json.dumps({"device": device, "workloads": ["bench.py"]}),
            ".gitignore": "__pycache__",
        }
        with repository_with(files) as repository:
            (installed,) = importlib.util.find_spec(library).submodule_search_locations
            shutil.copytree(installed, repository.root / library, ignore=shutil.ignore_patterns("*.pyc"))
            repository.commit()
            for name in chosen:
                cells = gate_plant(repository, library, harmless, *plants[name])
                print("|", " | ".join([library, name, *cells]), "|", flush=True)
