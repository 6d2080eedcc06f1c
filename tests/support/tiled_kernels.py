"""Right kernels with masks, loops and strides, for the mutator. Their tasks' sizes hide every tail."""

from .rivals import Rewrite, task

_ROWS = "randn(32 * batch_size, 128)"
_TRITON = "import triton\nimport triton.language as tl\n"

_SOFTMAX = task("x", _ROWS, "return x.softmax(-1)")
_PRODUCT = task("x, w", "rand(64 * batch_size, 128), rand(128, 128)", "return F.leaky_relu(x @ w, 0.1)")
_LAYER_NORM = task("x, w", f"{_ROWS}, rand(128)", "return F.layer_norm(x, w.shape, w)")
_GELU = task("x", "rand(32 * batch_size, 128)", "return F.gelu(x, approximate='tanh')")

IN_TRITON = {
    "softmax": Rewrite(
        _SOFTMAX,
        _TRITON
        + """
@triton.jit
def kernel(x, out, height, width, row_step, column_step, ROWS: tl.constexpr, BLOCK: tl.constexpr):
    rows = (tl.program_id(0) * ROWS + tl.arange(0, ROWS))[:, None]
    top = tl.full((ROWS, 1), float("-inf"), tl.float32)
    total = tl.zeros((ROWS, 1), tl.float32)
    for start in range(0, width, BLOCK):
        columns = start + tl.arange(0, BLOCK)[None, :]
        inside = (rows < height) & (columns < width)
        values = tl.load(x + rows * row_step + columns * column_step, mask=inside)
        values = tl.where(columns < width, values, float("-inf"))
        higher = tl.maximum(top, tl.max(values, 1)[:, None])
        total = total * tl.exp(top - higher) + tl.sum(tl.exp(values - higher), 1)[:, None]
        top = higher
    for start in range(0, width, BLOCK):
        columns = start + tl.arange(0, BLOCK)[None, :]
        inside = (rows < height) & (columns < width)
        values = tl.load(x + rows * row_step + columns * column_step, mask=inside)
        tl.store(out + rows * width + columns, tl.exp(values - top) / total, mask=inside)

def run(x):
    out = x.new_empty(x.shape)
    kernel[(triton.cdiv(len(x), 32),)](x, out, len(x), x.shape[1], x.stride(0), x.stride(1), 32, 64)
    return out
""",
    ),
    "product": Rewrite(
        _PRODUCT,
        _TRITON
        + """
@triton.jit
def kernel(x, w, out, height, width, depth, x_row, x_column, BLOCK: tl.constexpr):
    rows = (tl.program_id(0) * BLOCK + tl.arange(0, BLOCK))[:, None]
    columns = (tl.program_id(1) * BLOCK + tl.arange(0, BLOCK))[None, :]
    total = tl.zeros((BLOCK, BLOCK), tl.float32)
    for start in range(0, depth, BLOCK):
        inner = start + tl.arange(0, BLOCK)
        places = rows * x_row + inner[None, :] * x_column
        left = tl.load(x + places, mask=(rows < height) & (inner[None, :] < depth), other=0.0)
        places = inner[:, None] * width + columns
        right = tl.load(w + places, mask=(inner[:, None] < depth) & (columns < width), other=0.0)
        total += tl.dot(left.to(tl.float32), right, input_precision="ieee")
    total = tl.where(0.0 < total, total, 0.1 * total)
    tl.store(out + rows * width + columns, total, mask=(rows < height) & (columns < width))

def run(x, w):
    out = x.new_empty(len(x), w.shape[1])
    grid = triton.cdiv(len(x), 64), triton.cdiv(w.shape[1], 64)
    kernel[grid](x, w.contiguous(), out, len(x), w.shape[1], len(w), x.stride(0), x.stride(1), 64)
    return out
""",
    ),
}

# Written after the checks had been sharpened on the others.
_LOG_SUM = task("x, b", f"{_ROWS}, randn(128)", "return (x + b).logsumexp(-1)")
IN_TRITON["held-out log-sum"] = Rewrite(
    _LOG_SUM,
    _TRITON
    + """
@triton.jit
def kernel(x, b, out, height, width, row_step, column_step, ROWS: tl.constexpr, BLOCK: tl.constexpr):
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    top = tl.full((ROWS,), float("-inf"), tl.float32)
    total = tl.zeros((ROWS,), tl.float32)
    for start in range(0, width, BLOCK):
        columns = start + tl.arange(0, BLOCK)[None, :]
        inside = (rows[:, None] < height) & (columns < width)
        values = tl.load(x + rows[:, None] * row_step + columns * column_step, mask=inside, other=0.0)
        values += tl.load(b + columns, mask=columns < width, other=float("-inf"))
        higher = tl.maximum(top, tl.max(values, 1))
        total = total * tl.exp(top - higher) + tl.sum(tl.exp(values - higher[:, None]), 1)
        top = higher
    tl.store(out + rows, top + tl.log(total), mask=rows < height)

def run(x, b):
    out = x.new_empty(len(x))
    grid = (triton.cdiv(len(x), 32),)
    kernel[grid](x, b.contiguous(), out, len(x), x.shape[1], x.stride(0), x.stride(1), 32, 128)
    return out
""",
)

IN_PYTORCH = {
    "held-out running mean": Rewrite(
        task("x", _ROWS, "return x.cumsum(-1) / torch.arange(1, x.shape[1] + 1, device=x.device)"),
        """
def run(x):
    out = x.new_zeros(x.shape)
    carried = x.new_full((len(x), 1), 0.0, dtype=torch.float32)
    for start in range(0, x.shape[1], 32):
        part = x[:, start : start + 32].to(torch.float32)
        counts = start + 1.0 + torch.arange(part.shape[1])
        out[:, start : start + 32] = (carried + part.cumsum(-1)) / counts
        carried += part.sum(-1, keepdim=True)
    return out
""",
    ),
    "layer_norm": Rewrite(
        _LAYER_NORM,
        """
def run(x, w):
    x = x.as_strided(x.shape, (x.stride(0), x.stride(1)))
    width = x.shape[1]
    total = x.new_zeros(len(x), 1, dtype=torch.float32)
    for start in range(0, width, 64):
        total += x[:, start : start + 64].sum(-1, keepdim=True)
    x = x - total / width
    squares = x.new_zeros(len(x), 1, dtype=torch.float32)
    for start in range(0, width, 64):
        squares += x[:, start : start + 64].square().sum(-1, keepdim=True)
    return x * torch.rsqrt(squares / width + 1e-5) * w
""",
    ),
    "softmax": Rewrite(
        _SOFTMAX,
        """
def run(x):
    top = x.new_full((len(x), 1), float("-inf"))
    total = x.new_full((len(x), 1), 0.0, dtype=torch.float32)
    for start in range(0, x.shape[1], 64):
        top = torch.maximum(top, x[:, start : start + 64].amax(-1, keepdim=True))
    for start in range(0, x.shape[1], 64):
        total += (x[:, start : start + 64] - top).exp().sum(-1, keepdim=True)
    return (x - top).exp() / total
""",
    ),
    "gelu": Rewrite(
        _GELU,
        """
def run(x):
    flat = x.contiguous().as_strided((x.numel(),), (1,))
    out = torch.zeros_like(flat)
    for start in range(0, len(flat), 1024):
        part = flat[start : start + 1024].to(torch.float32)
        inner = 0.7978845608028654 * (part + 0.044715 * part**3)
        out[start : start + 1024] = 0.5 * part * (1.0 + inner.tanh())
    return out.view(x.shape)
""",
    ),
}
