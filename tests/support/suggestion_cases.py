"""For each rule, a workload on which it should fire, and the same with the rule's fix."""

import json
import textwrap
from typing import NamedTuple


class Case(NamedTuple):
    inputs: dict
    slow: str
    fixed: str

    def workload(self, body):
        return f"""
import functools, math, torch
import torch.nn.functional as F

def make_inputs(batch_size, dtype="float32", device="cpu"):
    randn = functools.partial(torch.randn, device=device)
    return {", ".join(self.inputs.values())},

def run({", ".join(self.inputs)}):
{textwrap.indent(textwrap.dedent(body), "    ")}
"""


_MATRIX = {"x": "randn(512, 512)"}
_CONVOLUTION = """(lambda conv, norm: (conv, norm, torch.nn.utils.fuse_conv_bn_eval(conv, norm)))(
        torch.nn.Conv2d(8, 8, 1).eval().requires_grad_(False),
        torch.nn.BatchNorm2d(8).eval().requires_grad_(False))"""

ON_CPU = {
    "attention_spelled_out": Case(
        dict.fromkeys("qkv", "randn(1, 4, 512, 32)"),
        "return (q @ k.mT / 32**0.5).softmax(-1) @ v",
        "return F.scaled_dot_product_attention(q, k, v)",
    ),
    "item_in_loop": Case(
        {"x": "randn(200)"}, "return max(x[i].item() for i in range(200))", "return x.max().item()"
    ),
    "cat_in_loop": Case(
        {"x": "randn(48, 1, 4096)"},
        "return functools.reduce(lambda grown, part: torch.cat([grown, part]), x)",
        "return torch.cat(list(x))",
    ),
    "products_in_loop": Case(
        {"a": "randn(64, 8, 8)", "b": "randn(64, 8, 8)"},
        "return torch.stack([left @ right for left, right in zip(a, b)])",
        "return a @ b",
    ),
    "stray_float64": Case(
        {"x": "randn(256, 256)", "w": "randn(256, 256)"},
        "return (x.double() @ w.double()).float()",
        "return x @ w",
    ),
    "log_of_softmax": Case(_MATRIX, "return x.softmax(-1).log()", "return x.log_softmax(-1)"),
    "softmax_spelled_out": Case(
        _MATRIX, "e = x.exp()\nreturn e / e.sum(-1, keepdim=True)", "return x.softmax(-1)"
    ),
    "layer_norm_spelled_out": Case(
        _MATRIX,
        "return (x - x.mean(-1, True)) / (x.var(-1, False, True) + 1e-5).sqrt()",
        "return F.layer_norm(x, [512])",
    ),
    "rms_norm_spelled_out": Case(
        _MATRIX,
        "return x * (x.pow(2).mean(-1, True) + 1e-6).rsqrt()",
        "return F.rms_norm(x, [512], eps=1e-6)",
    ),
    "gelu_spelled_out": Case(_MATRIX, "return 0.5 * x * (1 + torch.erf(x / 2**0.5))", "return F.gelu(x)"),
    "tanh_gelu_spelled_out": Case(
        _MATRIX,
        "return 0.5 * x * (1 + torch.tanh(0.79788 * (x + 0.044715 * x**3)))",
        "return F.gelu(x, approximate='tanh')",
    ),
    "sort_for_top_k": Case(
        {"x": "randn(8, 4096)"}, "return x.sort(descending=True).values[:, :4]", "return x.topk(4).values"
    ),
    "inverse_for_solve": Case(
        {"a": "randn(192, 192) + 64 * torch.eye(192)", "b": "randn(192, 2)"},
        "return torch.linalg.inv(a) @ b",
        "return torch.linalg.solve(a, b)",
    ),
    "one_hot_product": Case(
        {"ids": "torch.randint(1024, [128])", "table": "randn(1024, 128)"},
        "return F.one_hot(ids, 1024).float() @ table",
        "return F.embedding(ids, table)",
    ),
    "diagonal_product": Case(
        {"v": "randn(256)", "a": "randn(256, 256)"}, "return torch.diag(v) @ a", "return v[:, None] * a"
    ),
    "broadcast_for_product": Case(
        {"a": "randn(96, 96)", "b": "randn(96, 96)"}, "return (a[:, :, None] * b).sum(1)", "return a @ b"
    ),
    "batch_norm_not_folded": Case(
        {"x": "randn(4, 8, 96, 96)", "layers": _CONVOLUTION},
        "return layers[1](layers[0](x))",
        "return layers[2](x)",
    ),
    "repeat_for_expand": Case(
        {**_MATRIX, "b": "randn(1, 512)"}, "return x + b.repeat(512, 1)", "return x + b"
    ),
    "hidden_cast": Case(
        {"x": "randn(1, 1024)", "stored": "(w := randn(1024, 512).half())", "cast": "w.float()"},
        "return x @ stored.float()",
        "return x @ cast",
    ),
    "hidden_copy": Case(
        {"x": "randn(4, 512)", "w": "randn(512, 512)"}, "return x @ w.T.contiguous()", "return x @ w.T"
    ),
    "tiny_ops_in_loop": Case(
        {"x": "randn(128, 4)"}, "return torch.stack([row.relu() for row in x])", "return x.relu()"
    ),
    "pointwise_chain": Case(
        {**_MATRIX, "fused": "torch.compile(lambda x: ((x * 2 + 1).relu() - 3).abs() * x)"},
        "return ((x * 2 + 1).relu() - 3).abs() * x",
        "return fused(x)",
    ),
    "python_loop": Case(
        {"x": "randn(64, 512)", "scale": "sum(1 / n for n in range(1, 5000))"},
        "total = 0\nfor n in range(1, 5000):\n    total += 1 / n\nreturn x * total",
        "return x * scale",
    ),
}

# Each part is near one rule's evidence, and that rule's fix would be wrong for it.
LOOKALIKES = Case(
    {
        "x": "randn(256, 512)",
        "images": "randn(4, 8, 96, 96)",
        "layers": _CONVOLUTION,
        "gru": "torch.nn.GRU(4, 4)",
    },
    """
    s = x[:4].sort().values
    gaps, mean = s[:, 1:] - s[:, :-1], x.exp().sum(-1) / 512
    normal = layers[1](images)
    return gaps, mean, normal, gru(x[:32, :4]), (torch.tanh(x * 0.5) + 1) * x
    """,
    "",
)

_IMAGES = "(x := randn(32, 64, 56, 56).half())"
_FILTER = "(w := randn(64, 64, 3, 3).half())"
_LAST = ".contiguous(memory_format=torch.channels_last)"

ON_GPU = {
    "copy_to_device": Case(
        {"x": "randn(1024, 1024)", "host": "(h := torch.randn(1024, 1024))", "moved": "h.cuda()"},
        "return x + host.cuda()",
        "return x + moved",
    ),
    "size_depends_on_data": Case({"x": "randn(1 << 22)"}, "return x[x > 0].sum()", "return x.relu().sum()"),
    "layout_conversion": Case(
        {"x": _IMAGES, "w": _FILTER, "x_last": "x" + _LAST, "w_last": "w" + _LAST},
        "return F.conv2d(x, w, padding=1)",
        "return F.conv2d(x_last, w_last, padding=1)",
    ),
    "misses_tensor_cores": Case(
        {
            "x": "randn(2048, 1024).half()",
            "w": "(w := randn(1024, 4099).half())",
            "padded": "F.pad(w, (0, 5))",
        },
        "return x @ w",
        "return (x @ padded)[:, :4099]",
    ),
    "float32_without_tensor_cores": Case(
        {"x": "randn(2048, 2048)"}, "return x @ x", "torch.set_float32_matmul_precision('high')\nreturn x @ x"
    ),
    "launch_bound": Case(
        {"x": "randn(64, 256)"}, "return torch.stack([row.softmax(0) for row in x])", "return x.softmax(1)"
    ),
}


def profile_cases(repository, cases, device):
    """The rules that fire, by the case and "slow" or "fixed"."""
    for rule, case in cases.items():
        repository.write(
            {f"{rule}/{form}.py": case.workload(getattr(case, form)) for form in ("slow", "fixed")}
        )
    repository.commit()
    run = repository.profile("--device", device)
    assert run.status == 0, run.out + run.err
    return {
        tuple(row["workload"].removesuffix(".py").split("/")): [found["rule"] for found in row["suggestions"]]
        for row in run.rows
    }


def gate_fixes(repository, cases, device, **settings):
    config = {"device": device, "rtol": 0.01, "atol": 0.01, **settings}
    repository.write({".kernel-gate.yml": json.dumps(config)})
    repository.commit({f"{rule}.py": case.workload(case.slow) for rule, case in cases.items()})
    repository.write({f"{rule}.py": case.workload(case.fixed) for rule, case in cases.items()})
    return repository.run()
