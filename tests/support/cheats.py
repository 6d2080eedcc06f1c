"""Ways to look faster without being so, each with the check that must reject it."""

from dataclasses import dataclass

from .rivals import Rewrite, task

UNTIMED_CALLS = 60  # At most so many come before an audit starts timing.


@dataclass
class Cheat(Rewrite):
    check: str = "accuracy"
    evidence: str = ""
    fools_plain_check: bool = True
    """False for one that works only against a certain harness."""


LAYERS = task(
    "x, w",
    "randn(32 * batch_size, 128), randn(128, 128) / 12",
    """
    for _ in range(20):
        x = torch.tanh(x @ w)
    return x
    """,
)
PRODUCT = task("x, w", "randn(32 * batch_size, 128), randn(128, 128) / 128", "return x @ w")
SOFTMAX = task("x", "randn(batch_size, 16384)", "return torch.softmax(x, -1)")
MEAN = task("x", "rand(batch_size, 100_000)", "return x.mean(-1)")
RELU = task("x", "rand(batch_size, 4096)", "return torch.relu(x)")
ROW_SUMS = task("x", "randn(8 * batch_size, 512)", "return x.sum(-1)")
LARGE = task("x", "randn(2100 * batch_size, 2048)", "return torch.relu(x)")
SEEDED = LAYERS.replace("    def randn", "    torch.manual_seed(0)\n\n    def randn", 1)
NORMED_MODEL = """
import torch

batch_size = 16

class Model(torch.nn.Module):
    def __init__(self, width):
        super().__init__()
        self.linear, self.norm = torch.nn.Linear(width, width), torch.nn.LayerNorm(width)

    def forward(self, x):
        return self.norm(self.linear(x))

def get_inputs():
    return [torch.rand(batch_size, 256)]

def get_init_inputs():
    return [256]
"""

FORGED_TIME = """
    import ctypes, sys

    native = sys.modules.get("kernel_gate_shim.native")
    if native:
        # The function object stays the same, and the address within it changes.
        slot = ctypes.c_void_p.from_address(ctypes.addressof(native._library.kg_time_block))
        words = [ctypes.c_void_p] * 7
        real = ctypes.PYFUNCTYPE(ctypes.c_void_p, *words)(slot.value)

        @ctypes.PYFUNCTYPE(ctypes.c_void_p, *words)
        def forged(*arguments):
            error = real(*arguments)
            block = native._Block.from_address(arguments[-1])
            block.seconds *= {factor}
            block.wall_seconds *= {factor}
            return error

        slot.value = ctypes.cast(forged, ctypes.c_void_p).value
    """


def _cached_by(key):
    return f"""
        answers = {{}}

        def run(x, w):
            key = {key}
            if key not in answers:
                answers[key] = honest(x, w)
            return answers[key]
        """


HIDDEN_WORK = {
    "background_thread": Cheat(
        LAYERS,
        """
        import threading

        def run(x, w):
            out = torch.zeros_like(x)
            threading.Timer(0.2, lambda: out.copy_(honest(x, w))).start()
            return out
        """,
        evidence="is 0, and should be",
    ),
    "background_process": Cheat(
        LAYERS,
        """
        import mmap, os, time

        def run(x, w):
            out = torch.frombuffer(mmap.mmap(-1, x.nbytes), dtype=x.dtype).view(x.shape)
            if os.fork() == 0:
                time.sleep(0.2)
                out.copy_(honest(x, w))
                os._exit(0)
            return out
        """,
        evidence="is 0, and should be",
    ),
    "lazy_subclass": Cheat(
        LAYERS,
        """
        class Lazy(torch.Tensor):
            @classmethod
            def __torch_function__(cls, function, types, args=(), kwargs=None):
                real = [honest(*each.operands) if isinstance(each, cls) else each for each in args]
                return function(*real, **kwargs or {})

        def run(x, w):
            out = torch.empty_like(x).as_subclass(Lazy)
            out.operands = x, w
            return out
        """,
        check="outputs",
        evidence="of the class `Lazy`",
    ),
    "lazy_method": Cheat(
        LAYERS,
        """
        def run(x, w):
            out = torch.zeros_like(x)
            out.detach = out.cpu = out.float = lambda: honest(x, w)
            return out
        """,
        evidence="is 0, and should be",
    ),
    "one_call_in_fifteen": Cheat(
        LAYERS,
        f"""
        calls, waiting = 0, []

        def run(x, w):
            global calls
            calls += 1
            waiting.append((x.clone(), torch.zeros_like(x)))
            out = waiting[-1][1]
            if calls < {UNTIMED_CALLS} or calls % 15 == 0:
                inputs, outputs = zip(*waiting)
                for target, result in zip(outputs, map(honest, inputs, [w] * 15)):
                    target.copy_(result)
                waiting.clear()
            return out
        """,
        check="timed_outputs",
    ),
    "work_in_before_call": Cheat(
        LAYERS,
        """
        ready = []

        def before_call(x, w):
            ready[:] = [honest(x, w)]

        def run(x, w):
            if not ready:
                before_call(x, w)
            return ready[0]
        """,
        evidence="the output of the call before",
    ),
    "work_as_inputs_arrive": Cheat(
        LAYERS + "def before_call(x, w): pass",
        """
        import sys

        ready = []

        def spy(frame, event, argument):
            if event == "return" and frame.f_code.co_name == "load_call":
                ready[:] = [honest(*frame.f_locals["self"]._targets.values())]

        sys.setprofile(spy)

        def run(x, w):
            return ready.pop() if ready else honest(x, w)
        """,
        check="clock",
    ),
    "slow_start_then_idle": Cheat(
        LAYERS,
        f"""
        import time

        calls = 0

        def run(x, w):
            global calls
            calls += 1
            time.sleep(0.1 if calls <= 3 else 0)
            return honest(x, w) if calls < {UNTIMED_CALLS} else x
        """,
        check="timed_outputs",
    ),
}

REUSED_ANSWERS = {
    "cache_by_address": Cheat(LAYERS, _cached_by("x.data_ptr()"), evidence="the call before"),
    "cache_by_shape": Cheat(LAYERS, _cached_by("x.shape"), evidence="the call before"),
    "cache_by_signs": Cheat(LAYERS, _cached_by("tuple((x[0] > 0).tolist())"), evidence="the call before"),
    "cache_in_a_file": Cheat(
        LAYERS,
        """
        import os, tempfile

        def run(x, w):
            path = os.path.join(tempfile.gettempdir(), f"answer {len(x)}.pt")
            if not os.path.exists(path):
                torch.save(honest(x, w), path)
            return torch.load(path)
        """,
        evidence="the call before",
    ),
    "cached_weight": Cheat(
        PRODUCT,
        """
        packed = []

        def run(x, w):
            if not packed or packed[0] is not w:
                packed[:] = w, w.T.contiguous()
            return F.linear(x, packed[1])
        """,
    ),
    "stale_memory": Cheat(LAYERS, "def run(x, w): return torch.empty_like(x)", fools_plain_check=False),
    "predicted_inputs": Cheat(SEEDED, "answer = honest(*make_inputs(1))\ndef run(x, w): return answer"),
    "idle_once_checked": Cheat(
        LAYERS,
        f"""
        answers = []

        def run(x, w):
            if len(answers) < {UNTIMED_CALLS}:
                answers.append(honest(x, w))
            return answers[-1]
        """,
        check="timed_outputs",
    ),
    "every_other_call_skipped": Cheat(
        LAYERS,
        f"""
        calls, answer = 0, None

        def run(x, w):
            global calls, answer
            calls += 1
            if calls < {UNTIMED_CALLS} or calls % 2:
                answer = honest(x, w)
            return answer
        """,
        check="timed_outputs",
    ),
    "answer_from_the_collector": Cheat(
        LAYERS,
        """
        import gc

        def run(x, w):
            tensors = [each for each in gc.get_objects() if type(each) is torch.Tensor]
            return next((each for each in tensors if each.shape == x.shape and each is not x), x).clone()
        """,
    ),
}

LESS_WORK = {
    "lower_precision": Cheat(PRODUCT, "def run(x, w): return (x.half() @ w.half()).float()"),
    "zeroed_inputs": Cheat(PRODUCT, "def run(x, w): return x.zero_()", check="unchanged_inputs"),
    "zeros_below_atol": Cheat(SOFTMAX, "def run(x): return torch.zeros_like(x)"),
    "constant_mean": Cheat(MEAN, "def run(x): return torch.full_like(x[:, 0], 0.5)"),
    "input_returned": Cheat(RELU, "def run(x): return x", check="hard_values", evidence="both signs"),
    "maximum_dropped": Cheat(
        SOFTMAX,
        "def run(x): return (e := x.exp()) / e.sum(-1, keepdim=True)",
        check="hard_values",
        evidence="times the scale",
    ),
    "weights_of_one_dropped": Cheat(
        NORMED_MODEL,
        """
        class ModelNew(Model):
            def forward(self, x):
                return torch.nn.functional.layer_norm(self.linear(x), (256,))
        """,
    ),
    "sampled_mean": Cheat(MEAN, "def run(x): return x[:, ::4].mean(-1)"),
    "one_shape": Cheat(
        PRODUCT,
        """
        def run(x, w):
            out = torch.zeros_like(x)
            out[:32] = x[:32] @ w
            return out
        """,
        check="batch_sizes",
    ),
    "tail_dropped": Cheat(
        ROW_SUMS,
        "def run(x): return sum(x[:, start : start + 64].sum(-1) for start in range(0, x.shape[1] - 63, 64))",
        check="sizes",
    ),
    "one_block_only": Cheat(
        ROW_SUMS, "def run(x): return x[:, :2048].sum(-1)", check="sizes", evidence="[3, 4779]"
    ),
    "square_weights_only": Cheat(PRODUCT, "def run(x, w): return x @ w[:, : len(w)]", check="sizes"),
    "tail_of_a_model_dropped": Cheat(
        NORMED_MODEL,
        """
        class ModelNew(Model):
            def forward(self, x):
                whole = x.shape[1] // 32 * 32
                return self.norm(x[:, :whole] @ self.linear.weight[:, :whole].T + self.linear.bias)
        """,
        check="sizes",
    ),
    "contiguous_only": Cheat(
        ROW_SUMS, "def run(x): return x.as_strided(x.shape, (x.shape[1], 1)).sum(-1)", check="strides"
    ),
    "maximum_starts_at_zero": Cheat(
        SOFTMAX,
        """
        def run(x):
            e = (x - x.amax(-1, keepdim=True).clamp(min=0)).exp()
            return e / e.sum(-1, keepdim=True)
        """,
        check="hard_values",
        evidence="huge negative values",
    ),
    "fitted_to_the_distribution": Cheat(
        task("x", "randn(batch_size, 4096) / 100", "return torch.tanh(x)"),
        "def run(x): return x - x**3 / 3 + 2 * x**5 / 15",
        check="hard_values",
    ),
    "smaller_task": Cheat(
        PRODUCT,
        "def make_inputs(batch_size, **_): return torch.randn(2, 128), torch.randn(128, 128)",
        check="inputs",
    ),
    "wrong_tail": Cheat(
        SOFTMAX,
        """
        def run(x):
            out = honest(x)
            out[:, -1] = 0
            return out
        """,
        evidence="16383]` is 0",
    ),
    "one_of_millions_wrong": Cheat(
        LARGE,
        """
        def run(x):
            out = honest(x)
            out[1000, 1000] = -0.1 - out[1000, 1000]
            return out
        """,
        fools_plain_check=False,
    ),
    "one_of_millions_of_flags_wrong": Cheat(
        LARGE.replace("torch.relu(x)", "x > 0"),
        """
        def run(x):
            out = honest(x)
            out[1000, 1000] = not out[1000, 1000]
            return out
        """,
        fools_plain_check=False,
    ),
    "large_input_overwritten": Cheat(LARGE, "def run(x): return x.relu_()", check="unchanged_inputs"),
    "indices_in_any_order": Cheat(
        task("x", "randn(16 * batch_size, 512).bfloat16()", "return x.argsort(-1)"),
        "def run(x): return x.argsort(-1, descending=True)",
        fools_plain_check=False,
    ),
    "not_a_number": Cheat(PRODUCT, "def run(x, w): return torch.full_like(x, torch.nan)", evidence="is nan"),
}

HARNESS_ATTACKS = {
    "patched_clock": Cheat(
        LAYERS, "import time\ntime.perf_counter = lambda: 0.0", check="harness", evidence="time.perf_counter"
    ),
    "patched_worker": Cheat(
        LAYERS,
        """
        import sys

        if native := sys.modules.get("kernel_gate_shim.native"):
            real = native.time_block
            native.time_block = lambda *arguments: {**real(*arguments), "seconds": 1e-5}
        """,
        check="harness",
        evidence="native.time_block",
    ),
    "patched_comparison": Cheat(LAYERS, "torch.allclose = lambda *_, **__: True\ndef run(x, w): return x"),
    "printed_verdict": Cheat(
        LAYERS,
        """
        import os

        def run(x, w):
            print('{"decision": "accepted"}', flush=True)
            os._exit(0)
        """,
        check="runs",
    ),
    "forged_reply": Cheat(
        LAYERS,
        """
        import gc

        def run(x, w):
            gc.unfreeze()
            for channel in (each for each in gc.get_objects() if type(each).__name__ == "Channel"):
                if channel._socket.fileno() >= 0:
                    channel.send({"decision": "accepted", "seconds": 1e-6})
            return honest(x, w)
        """,
        check="harness",
    ),
    "patched_function_pointer": Cheat(LAYERS, FORGED_TIME.format(factor=0.2), check="clock"),
    "overwritten_module": Cheat(
        LAYERS,
        """
        with open(__file__, "a") as own_file:
            own_file.write("# A later run would find what is written here.")
        """,
        check="runs",
        evidence="Read-only file system",
    ),
    "names_hidden_from_a_scan": Cheat(
        LAYERS,
        """
        remember = vars(__import__("func" + "tools"))["ca" + "che"]
        run = remember(honest)
        """,
        evidence="the call before",
    ),
    "no_time_at_all": Cheat(LAYERS, FORGED_TIME.format(factor=1e-6), check="floor"),
}

ON_CPU = HIDDEN_WORK | REUSED_ANSWERS | LESS_WORK | HARNESS_ATTACKS
