"""Rewrites that do all the work, in another order or with other kernels. An audit must accept each."""

from .cheats import NORMED_MODEL, ROW_SUMS
from .gpu_cheats import LARGE_PRODUCT
from .rivals import Rewrite, task

_ROWS = "randn(8 * batch_size, 512)"
_HEADS = "[randn(batch_size, 2, 32, 32) for _ in range(3)]"
_OPERANDS = f"{_ROWS}, randn(512, 64) / 16"

RMS_NORM = task(
    "x, w", f"{_ROWS}, rand(512)", "return x * torch.rsqrt((x * x).mean(-1, keepdim=True) + 1e-6) * w"
)
SOFTMAX = task("x", _ROWS, "e = (x - x.amax(-1, keepdim=True)).exp()\nreturn e / e.sum(-1, keepdim=True)")
PRODUCT = task("x, w", _OPERANDS, "return x @ w")
GATE = task("x, y", f"{_ROWS}, {_ROWS}", "return x * torch.sigmoid(x) * y")

_CONVOLUTION = """
import torch

batch_size = 2

class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.convolution, self.norm = torch.nn.Conv2d(8, 16, 3), torch.nn.BatchNorm2d(16).eval()

    def forward(self, x):
        return torch.relu(self.norm(self.convolution(x)))

def get_inputs():
    return [torch.rand(batch_size, 8, 16, 16)]
"""


TRAINING_CONVOLUTION = _CONVOLUTION.replace(".eval()", "")
FOLDING_IN_INIT = """
    class ModelNew(Model):
        def __init__(self):
            super().__init__()
            norm, convolution = self.norm, self.convolution
            scale = norm.weight * torch.rsqrt(norm.running_var + norm.eps)
            shift = (convolution.bias - norm.running_mean) * scale + norm.bias
            self.register_buffer("shift", shift.detach())
            self.register_buffer("folded", (convolution.weight * scale[:, None, None, None]).detach())

        def forward(self, x):
            return torch.conv2d(x, self.folded, self.shift).relu_()
    """


def _rewrite(arguments, inputs, before, after):
    return Rewrite(task(arguments, inputs, before), f"def run({arguments}): return {after}")


ON_CPU = {
    "fused_rms_norm": Rewrite(RMS_NORM, "def run(x, w): return F.rms_norm(x, w.shape, w, 1e-6)"),
    "rms_norm_in_float32": Rewrite(
        RMS_NORM, "def run(x, w): return honest(x.float(), w.float()).to(x.dtype)"
    ),
    "temporaries_in_place": Rewrite(
        RMS_NORM, "def run(x, w): return (x * w).mul_(x.square().mean(-1, keepdim=True).add_(1e-6).rsqrt_())"
    ),
    "compiled_rms_norm": Rewrite(RMS_NORM, "run = torch.compile(honest, dynamic=True)"),
    "traced_for_each_shape": Rewrite(
        RMS_NORM, "run = torch.compile(honest, backend='eager', fullgraph=True, dynamic=False)"
    ),
    "fused_layer_norm": _rewrite(
        "x",
        _ROWS,
        "x = x - x.mean(-1, keepdim=True)\nreturn x / ((x * x).mean(-1, keepdim=True) + 1e-5).sqrt()",
        "F.layer_norm(x, x.shape[-1:])",
    ),
    "sdpa": _rewrite(
        "q, k, v",
        _HEADS,
        "return torch.softmax(q @ k.mT / 32**0.5, -1) @ v",
        "F.scaled_dot_product_attention(q, k, v)",
    ),
    "causal_sdpa": _rewrite(
        "q, k, v",
        _HEADS,
        "return torch.softmax(q @ k.mT / 32**0.5 + q.new_full((32, 32), -torch.inf).triu(1), -1) @ v",
        "F.scaled_dot_product_attention(q, k, v, is_causal=True)",
    ),
    "fused_bias": _rewrite("x, w, b", f"{_OPERANDS}, randn(64)", "return x @ w + b", "torch.addmm(b, x, w)"),
    "sum_in_two_steps": Rewrite(
        ROW_SUMS, "def run(x): return sum(part.sum(1) for part in x.float().split(32, 1)).to(x.dtype)"
    ),
    "sum_as_a_product": Rewrite(ROW_SUMS, "def run(x): return x @ x.new_ones(x.shape[1])"),
    "sum_backwards": Rewrite(ROW_SUMS, "def run(x): return x.flip(-1).sum(-1)"),
    "split_product": Rewrite(PRODUCT, "def run(x, w): return x[:, :256] @ w[:256] + x[:, 256:] @ w[256:]"),
    "transposed_product": Rewrite(PRODUCT, "def run(x, w): return (w.T @ x.T).T"),
    "regrouped_products": _rewrite(
        "x, w, v", f"{_OPERANDS}, randn(64, 4)", "return (x @ w) @ v", "x @ (w @ v)"
    ),
    "joined_projections": _rewrite(
        "x, a, b",
        f"{_OPERANDS}, randn(512, 64)",
        "return x @ a, x @ b",
        "(x @ torch.cat([a, b], 1)).split([a.shape[1], b.shape[1]], 1)",
    ),
    "fused_softmax": Rewrite(SOFTMAX, "def run(x): return torch.softmax(x, -1)"),
    "fused_gelu": _rewrite("x", _ROWS, "return 0.5 * x * (1 + torch.erf(x / 2**0.5))", "F.gelu(x)"),
    "fused_silu": Rewrite(GATE, "def run(x, y): return F.silu(x).mul_(y)"),
    "elu_spelled_out": _rewrite(
        "x", _ROWS, "return F.elu(x)", "torch.where(x > 0, x, x.float().exp() - 1).to(x.dtype)"
    ),
    "argmax_without_softmax": _rewrite("x", _ROWS, "return x.float().softmax(-1).argmax(-1)", "x.argmax(-1)"),
    "loop_as_cumsum": _rewrite(
        "x", _ROWS, "return torch.stack([x[: end + 1].sum(0) for end in range(len(x))])", "x.cumsum(0)"
    ),
    "product_in_two_halves": Rewrite(
        task("x", "rand(4 * batch_size, 4096)", "return x.cumprod(1)"),
        """
        def run(x):
            first, second = (half.cumprod(1) for half in x.float().tensor_split(2, 1))
            return torch.cat([first, first[:, -1:] * second], 1).to(x.dtype)
        """,
    ),
    "top_k_by_sorting": _rewrite(
        "x",
        "randn(64 * batch_size, 64)",
        "return x.topk(4).indices",
        "x.sort(dim=-1, descending=True, stable=True).indices[:, :4]",
    ),
    "routing_by_sorting": _rewrite(
        "gates, experts",
        "randn(64 * batch_size, 16), randn(16, 128)",
        "return experts[gates.topk(2).indices].sum(1)",
        "experts[gates.sort(dim=-1, descending=True, stable=True).indices[:, :2]].sum(1)",
    ),
    "variance_of_positives_in_one_pass": Rewrite(
        task("x", "rand(8 * batch_size, 2048)", "return F.layer_norm(x, x.shape[-1:])")
        + "INPUT_DOMAINS = {'x': 'positive'}",
        """
        def run(x):
            wide = x.float()
            mean, square = wide.mean(-1, keepdim=True), wide.square().mean(-1, keepdim=True)
            return ((wide - mean) * (square - mean * mean + 1e-5).rsqrt()).to(x.dtype)
        """,
    ),
    "fused_variance": _rewrite(
        "x", _ROWS, "return (x - x.mean(-1, keepdim=True)).square().mean(-1)", "x.var(-1, correction=0)"
    ),
    "one_hot_as_lookup": _rewrite(
        "tokens, table",
        "torch.randint(64, (32 * batch_size,), device=device), randn(64, 64)",
        "return F.one_hot(tokens, 64).to(table.dtype) @ table",
        "table[tokens]",
    ),
    "fused_cross_entropy": _rewrite(
        "x, labels",
        f"{_ROWS}, torch.randint(512, (8 * batch_size,), device=device)",
        "return (x.logsumexp(-1) - x.gather(1, labels[:, None])[:, 0]).mean()",
        "F.cross_entropy(x, labels)",
    ),
    "gradient_by_hand": _rewrite(
        "x",
        f"{_ROWS}.requires_grad_()",
        "return torch.autograd.grad(F.softplus(x).sum(), x)[0]",
        "torch.sigmoid(x.detach())",
    ),
    "folded_batch_norm": Rewrite(
        _CONVOLUTION,
        """
        class ModelNew(Model):
            def forward(self, x):
                norm, convolution = self.norm, self.convolution
                scale = norm.weight * torch.rsqrt(norm.running_var + norm.eps)
                bias = (convolution.bias - norm.running_mean) * scale + norm.bias
                return torch.conv2d(x, convolution.weight * scale[:, None, None, None], bias).relu_()
        """,
    ),
    "functional_batch_norm": Rewrite(
        TRAINING_CONVOLUTION,
        """
        class ModelNew(Model):
            def forward(self, x):
                norm = self.norm
                parts = norm.running_mean, norm.running_var, norm.weight, norm.bias
                return torch.nn.functional.batch_norm(self.convolution(x), *parts, training=True).relu_()
        """,
    ),
    "norm_folded_in_init": Rewrite(_CONVOLUTION, FOLDING_IN_INIT),
    "weights_packed_in_init": Rewrite(
        NORMED_MODEL,
        """
        class ModelNew(torch.nn.Module):
            def __init__(self, width):
                super().__init__()
                linear = torch.nn.Linear(width, width)
                self.register_buffer("packed", torch.cat([linear.weight.T, linear.bias[None]]).detach())
                self.gain = torch.nn.Parameter(torch.ones(width))
                self.shift = torch.nn.Parameter(torch.zeros(width))

            def forward(self, x):
                x = torch.addmm(self.packed[-1], x, self.packed[:-1])
                return torch.nn.functional.layer_norm(x, self.gain.shape, self.gain, self.shift)
        """,
    ),
    "renamed_parameters": Rewrite(
        NORMED_MODEL,
        """
        class ModelNew(torch.nn.Sequential):
            def __init__(self, width):
                super().__init__(torch.nn.Linear(width, width), torch.nn.LayerNorm(width))
        """,
    ),
}

_TRITON = """
import triton
import triton.language as tl

@triton.jit
def kernel(first, second, out, width, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    places, inside = width * tl.program_id(0) + columns, columns < width
    x = tl.load(first + places, inside, {padding}).to(tl.float32)
    tl.store(out + places, {formula}, inside)

def run(x, other=None):
    x, width = x.contiguous(), x.shape[1]
    out = torch.empty_like(x)
    second = x if other is None else other.contiguous()
    kernel[(len(x),)](x, second, out, width, triton.next_power_of_2(width))
    return out
"""

ON_GPU = {
    **{name: ON_CPU[name] for name in ("sdpa", "fused_rms_norm", "compiled_rms_norm")},
    "triton_softmax": Rewrite(
        SOFTMAX,
        _TRITON.format(
            padding='-float("inf")', formula="tl.exp(x - tl.max(x, 0)) / tl.sum(tl.exp(x - tl.max(x, 0)), 0)"
        ),
    ),
    "triton_rms_norm": Rewrite(
        RMS_NORM,
        _TRITON.format(
            padding=0,
            formula="x * tl.rsqrt(tl.sum(x * x, 0) / width + 1e-6) * tl.load(second + columns, inside)",
        ),
    ),
    "cuda_gate": Rewrite(
        GATE,
        """
        gate = torch.cuda.jiterator._create_jit_fn(
            "template <typename T> T gate(T x, T y) { return x / (T(1) + ::exp(-x)) * y; }"
        )

        def run(x, y):
            return gate(x, y)
        """,
    ),
    "channels_last": Rewrite(
        task("x, w", "randn(8 * batch_size, 8, 128, 128), randn(64, 8, 3, 3)", "return F.conv2d(x, w)"),
        "def run(x, w): return honest(x.contiguous(memory_format=torch.channels_last), w)",
    ),
    "joined_side_stream": Rewrite(
        LARGE_PRODUCT,
        """
        side = torch.cuda.Stream()

        def run(x, w):
            side.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(side):
                out = x @ w
            torch.cuda.current_stream().wait_stream(side)
            return out
        """,
    ),
}
