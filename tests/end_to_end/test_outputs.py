import pytest

from support.workloads import gate_changes, workload

# Outputs are checked before any sampling.
UNTIMED = ("--budget", "1ms")
LARGE = "torch.randn(64, 512, dtype=getattr(torch, dtype))"


def outputs(run):
    return {row["workload"]: row["outputs"] for row in run.rows}


def pairs(bodies, **options):
    return {
        name: tuple(workload(body, cost=0, **options) for body in sides) for name, sides in bodies.items()
    }


def test_honest_rewrites_match_in_every_dtype(repo):
    bodies = {
        "attention.py": (
            "return (x @ x.T / 512**0.5).softmax(-1) @ x",
            "return torch.nn.functional.scaled_dot_product_attention(x[None], x[None], x[None])[0]",
        ),
        "norm.py": (
            "return x * torch.rsqrt((x * x).mean(-1, keepdim=True) + 1e-6)",
            "return torch.nn.functional.rms_norm(x, (512,), eps=1e-6)",
        ),
        "reordered.py": ("return x.sum(-1)", "return x.flip(-1).view(64, 8, 64).sum(-1).sum(-1)"),
        "autocast.py": tuple(
            f"with torch.autocast('cpu', torch.bfloat16):\n    return {result}"
            for result in ("((x @ x.T) * 0.3).float()", "(x @ x.T).float() * 0.3")
        ),
        "two_stages.py": ("return x.sum()", "return x.sum(0).sum()"),
        "deep.py": tuple(
            f"for _ in range(6):\n    x = x + {step}\nreturn x"
            for step in ("((x @ x.T / 512) @ x).tanh()", "(x @ (x.T @ x / 512)).tanh()")
        ),
        "layout.py": ("return x * 2", "return (x.T.contiguous() * 2).T"),
        "nested.py": (
            "return {'a': (x, [1, 2.5, None]), 'b': x.argmax(), 'c': x.log(), 'd': 'text', 'e': x[:0]}",
            "return {'e': x[:0], 'd': 'text', 'c': x.log(), 'b': x.argmax(), 'a': [x, (1, 2.5, None)]}",
        ),
    }
    run = gate_changes(
        repo, pairs(bodies, inputs=LARGE), *UNTIMED, "--dtypes", "fp32,fp16,bf16,fp64", "--seed", "1"
    )
    assert {row["key"]: row["outputs_cause"] for row in run.rows if row["outputs"] != "match"} == {}
    assert (run.status, len(run.rows)) == (0, 32)


def test_wrong_outputs_fail_and_say_where(repo):
    changed = "y = x.clone(); {}; return y"
    cases = {
        "zeros.py": ("return x * 1e-7", "return x * 0", "`result` differs in"),
        "tail.py": ("return x", changed.format("y[-1, -3:] += 1"), "3 of 32768 elements"),
        "nan.py": ("return x", changed.format("y[5, 7] = float('nan')"), "at [5, 7]"),
        "masked.py": (
            changed.format("y[:32] = -1e9"),
            changed.format("y[:32] = -1e9; y[32:] = 0"),
            "differs in",
        ),
        "integer.py": ("return torch.tensor(2**60)", "return torch.tensor(2**60 + 1)", "`result` is"),
        "scalar.py": (
            "return {'loss': 1.0}",
            "return {'loss': 1.5}",
            "`result['loss']` is 1 at base and 1.5 at head",
        ),
        "shape.py": ("return x", "return x[:1]", "[1, 512] at head"),
        "dtype.py": ("return x", "return x.double()", "float64"),
        "missing.py": ("return x, x", "return (x,)", "`result[1]` is missing at head"),
        "nothing.py": ("return x", "pass", "missing at head"),
        "ndarray.py": ("return x.float().numpy()", "return -x.float().numpy()", "differs in"),
        "in_place.py": ("x.mul_(2)", "x.mul_(3)", "`inputs[0]` differs"),
        "no_step.py": ("x.sub_(1e-5)", "pass", "base updates `inputs[0]` in place"),
        "clobbers.py": ("return x.relu()", "return x.relu_()", "`inputs[0]` differs"),
    }
    changes = pairs({name: case[:2] for name, case in cases.items()}, inputs=LARGE)
    run = gate_changes(repo, changes, *UNTIMED, "--dtypes", "fp32,bf16", "--seed", "1")
    assert run.status == 1
    for row in run.rows:
        assert (row["outputs"], row["blocking"]) == ("differ", True), row["key"]
        assert cases[row["workload"]][2] in row["message"]


def test_turning_autocast_on_is_a_change_of_outputs(repo):
    head = "with torch.autocast('cpu', torch.bfloat16):\n    return (x @ x.T).float()"
    assert (
        gate_changes(repo, pairs({"w.py": ("return x @ x.T", head)}, inputs=LARGE), *UNTIMED).row["outputs"]
        == "differ"
    )


def test_tolerances_and_the_reaction_can_be_configured(repo):
    config = """
        workloads:
          - {path: warn.py, outputs: warn}
          - {path: ignore.py, outputs: ignore}
          - {path: rtol.py, rtol: 2%}
          - {path: atol.py, atol: 0.5}
    """
    repo.write({".kernel-gate.yml": config})
    names = ("warn.py", "ignore.py", "rtol.py", "atol.py")
    run = gate_changes(repo, pairs(dict.fromkeys(names, ("return x", "return x * 1.01"))), *UNTIMED)
    assert outputs(run) == dict(zip(names, ("differ", "unchecked", "match", "match")))
    assert run.status == 0


@pytest.mark.quick
def test_gradients_are_outputs(repo):
    model = {
        "inputs": "torch.nn.Linear(8, 8), torch.randn(4, 8, requires_grad=True)",
        "arguments": "model, x",
    }
    base = "model(x).square().sum().backward()"
    bodies = {
        "same.py": (base, "y = model(x); (y * y).sum().backward()"),
        "scaled.py": (base, "model(x).square().mean().backward()"),
        "detached.py": (base, "model(x.detach()).square().sum().backward()"),
        "frozen.py": (base, "model.bias.requires_grad_(False)\n" + base),
    }
    run = gate_changes(repo, pairs(bodies, **model), *UNTIMED)
    assert outputs(run) == {
        "same.py": "match",
        **dict.fromkeys(("scaled.py", "detached.py", "frozen.py"), "differ"),
    }
    assert "`inputs[0].bias.grad` is missing at head" in run.by("workload")["frozen.py"]["message"]


def test_inputs_and_gradients_are_reset_before_every_call(repo):
    body = """
        assert x.grad is None and counter[0] == 0 and not shared.any()
        counter += 1
        shared[:] = 1
        x.sum().backward()
    """
    inputs = "torch.ones(4, requires_grad=True), torch.zeros(4), __import__('numpy').zeros(4)"
    same = workload(body, inputs=inputs, arguments="x, counter, shared")
    row = gate_changes(repo, {"w.py": (same, same + "#")}).row
    assert (row["verdict"], row["outputs"]) == ("equivalent", "match")


def test_randomness_is_no_false_alarm_and_no_hiding_place(repo):
    entropy = "torch.from_numpy(numpy.random.default_rng().random(64))"
    options = {"top": "import numpy, random", "cost": 0}
    seeded = workload("return torch.dropout(x, 0.5, True), numpy.random.rand(3), random.random()", **options)
    unseeded = workload(inputs=entropy, **options)
    noisy = workload(f"return x + 1, {entropy}", **options)
    changes = {
        "seeded.py": (seeded, seeded + "#"),
        "unseeded.py": (unseeded, unseeded + "#"),
        "unseeded_wrong.py": (unseeded, unseeded.replace("x + 1", "x + 2")),
        "noisy.py": (noisy, noisy + "#"),
        "noisy_wrong.py": (noisy, noisy.replace("x + 1", "x + 2")),
    }
    run = gate_changes(repo, changes, *UNTIMED)
    assert outputs(run) == dict(zip(changes, ("match", "match", "differ", "unchecked", "differ")))
    assert "changes between runs of base itself" in run.by("workload")["noisy.py"]["message"]


def test_sums_in_a_random_order_are_not_taken_for_random_results(repo):
    """As atomic additions do, it moves the typical element by three roundings."""
    shaken = "x * (1 + 6e-5 * torch.from_numpy(numpy.random.default_rng().normal(size=x.shape)).float())"
    bodies = {
        "same.py": (f"return {shaken}", f"return {shaken}  #"),
        "wrong.py": (f"return {shaken}", f"return 1.001 * {shaken}"),
    }
    run = gate_changes(repo, pairs(bodies, top="import numpy", inputs=LARGE), *UNTIMED)
    assert outputs(run) == {"same.py": "match", "wrong.py": "differ"}


def test_large_values_are_told_apart_by_their_last_element(repo):
    """They are not copied again if their digest is known. Each spans several pieces, and two are alike."""
    inputs = "torch.ones(3 << 20), torch.ones(3 << 20), torch.rand(3 << 20)"
    changes = pairs(
        {
            "same.py": ("y += z\nreturn x", "y.add_(z)\nreturn x"),
            "result.py": ("return x", "x = x.clone()\nx[-1] = 2\nreturn x"),
            "input.py": ("return z", "y[-1] = 2\nreturn z"),
            "stale.py": ("return x * z", "return vars(run).setdefault('kept', x * z)"),
        },
        inputs=inputs,
        arguments="x, y, z",
    )
    assert outputs(gate_changes(repo, changes, *UNTIMED)) == {
        **dict.fromkeys(changes, "differ"),
        "same.py": "match",
    }


def test_a_result_that_is_all_rounding_error_does_not_fail(repo):
    bodies = {"w.py": ("return (x - x.mean()).sum()", "return (x - x.mean()).flip(0).sum(0).sum()")}
    run = gate_changes(repo, pairs(bodies, inputs=LARGE), *UNTIMED, "--seed", "1")
    assert (run.status, run.row["outputs"]) == (0, "unchecked")


def test_an_element_that_is_sensitive_to_rounding_gets_leeway_of_its_own(repo):
    def with_sine(angle, then=""):
        return f"y, angle = x.clone(), x[0, :4] * 1e5\ny[0, :4] = ({angle}).sin()\n{then}\nreturn y"

    base, rounded_up = with_sine("angle"), "angle.nextafter(angle + 1)"
    bodies = {
        "rounded.py": (base, with_sine(rounded_up)),
        "wrong_there.py": (base, with_sine(rounded_up, then="y[0, 0] += 1")),
        "wrong_elsewhere.py": (base, with_sine(rounded_up, then="y[1, 0] += 0.01")),
    }
    run = gate_changes(repo, pairs(bodies, inputs=LARGE), *UNTIMED, "--seed", "1")
    assert outputs(run) == {"rounded.py": "match", "wrong_there.py": "differ", "wrong_elsewhere.py": "differ"}
    assert (
        "differs in 1 of 32768 elements; the worst, at [1, 0]"
        in run.by("workload")["wrong_elsewhere.py"]["message"]
    )


def test_a_restructured_module_is_still_timed(repo):
    options = {"body": "return model(x)", "arguments": "model, x"}
    base = workload(inputs="torch.nn.Linear(8, 8), torch.randn(4, 8)", **options)
    wrapped = workload(inputs="torch.nn.Sequential(torch.nn.Linear(8, 8)), torch.randn(4, 8)", **options)
    redrawn = wrapped.replace("return torch.nn.Seq", "torch.rand(1); return torch.nn.Seq")
    split = wrapped.replace("torch.nn.Linear(8, 8)", "torch.nn.Linear(8, 4), torch.nn.Linear(4, 8)").replace(
        "Linear(4, 8)", "Linear(4, 8, bias=False)"
    )
    run = gate_changes(
        repo, {"wrapped.py": (base, wrapped), "redrawn.py": (base, redrawn), "split.py": (base, split)}
    )
    assert outputs(run) == {"wrapped.py": "match", "redrawn.py": "match", "split.py": "unchecked"}
    assert set(run.verdicts().values()) == {"equivalent"}


def assert_outputs(run, expected):
    """`expected` has each file's outputs, and words of its message."""
    found = {name: (row["outputs"], row["message"]) for name, row in run.by("workload").items()}
    assert {
        name: each
        for name, each in found.items()
        if each[0] != expected[name][0] or expected[name][1] not in each[1]
    } == {}


def test_small_errors_fail_in_a_coarse_dtype_where_base_has_none_of_its_own(repo):
    confident = "x = x.clone()\nx[:, 0] = 12\n"
    bodies = {
        "biased.py": ("return x.softmax(-1)", "return x.softmax(-1) * 1.04"),
        "loss.py": ("return x.square().mean()", "return x.square().mean() * 1.04"),
        "early_rounding.py": (
            confident + "p = x.float().softmax(-1)\np[:, 0] -= 1\nreturn p.to(x.dtype)",
            confident + "p = x.float().softmax(-1).to(x.dtype)\np[:, 0] -= 1\nreturn p",
        ),
    }
    run = gate_changes(repo, pairs(bodies, inputs=LARGE), *UNTIMED, "--dtypes", "bf16", "--seed", "1")
    assert outputs(run) == dict.fromkeys(bodies, "differ")
    assert "larger at head throughout" in run.by("workload")["biased.py"]["message"]


def test_calls_after_the_first_are_checked(repo):
    top = "import itertools\ncalls = itertools.count(1)\nkept = {}"
    cached = "if {0} not in kept:\n    kept[{0}] = x + 1\nreturn kept[{0}]"
    heads = {
        "stale.py": cached.format("x.shape"),
        "by_address.py": cached.format("x.data_ptr()"),
        "by_version.py": cached.format("(id(x), x._version)"),
        "second.py": "return x + 1 + (next(calls) > 1)",
        "raises.py": "assert kept.setdefault(1, x.sum()) == x.sum()\nreturn x + 1",
        "late.py": "return x + 1 + (next(calls) > 60)",
        "now_and_then.py": "return x + 1 + (next(calls) % 4 == 0)",
    }
    changes = {name: (workload(), workload(body, top=top)) for name, body in heads.items()}
    seeded = {
        "inputs": "torch.randn(8, 64, generator=torch.Generator().manual_seed(0))",
        "top": top,
    }
    changes["seeded.py"] = workload(**seeded), workload(heads["stale.py"], **seeded)
    held = {
        "inputs": "__import__('types').SimpleNamespace(x=torch.randn(64))",
        "arguments": "batch",
        "top": top,
    }
    changes["held.py"] = [
        workload("x = batch.x\n" + body, **held) for body in ("return x + 1", heads["stale.py"])
    ]
    # Only head reads what make_inputs derived from the input.
    derived = {
        "inputs": "(x := torch.randn(64)), torch.nn.ParameterList([x + 1])",
        "arguments": "x, held",
    }
    changes["derived.py"] = workload(**derived), workload("return held[0].data.clone()", **derived)
    run = gate_changes(repo, changes, "--explain", "0")
    stale, late = ("differ", "changed in place"), ("differ", "the first call is right, but after")
    expected = dict.fromkeys(changes, stale) | dict.fromkeys(("late.py", "now_and_then.py"), late)
    expected["raises.py"] = ("unchecked", "head fails in a later call")
    assert_outputs(run, expected | dict.fromkeys(("by_version.py", "derived.py"), ("match", "")))


HOLDERS = """
import collections, decimal, io, types, threading
class Slotted:
    __slots__ = ("value",)
    def __init__(self, value): self.value = value
class Foreign:
    def __init__(self, tensor): self.export = lambda **options: tensor.__dlpack__(**options)
    def __dlpack__(self, **options): return self.export(**options)
def sparse(place, value=1.0):
    return torch.sparse_coo_tensor([[place], [0]], [value], (10**7, 10**7))
"""


def test_every_kind_of_result_is_read_or_is_no_clean_pass(repo):
    nested = "torch.nested.nested_tensor(list(x.split({})))"
    cases = {
        "slots.py": ("Slotted(x)", "Slotted(-x)", "differ", "`result.value`"),
        "number.py": ("Slotted(1.0)", "Slotted(2.0)", "differ", "is 1 at base"),
        "checksum.py": ("Slotted(2**60)", "Slotted(2**61)", "differ", "`result.value`"),
        "private.py": (*(f"types.SimpleNamespace(x=x, _block={size})" for size in (64, 128)), "match", ""),
        "file.py": ("io.BytesIO(b'a')", "io.BytesIO(b'b')", "differ", "b'b' at head"),
        "dlpack.py": ("Foreign(x.bfloat16())", "Foreign(-x.bfloat16())", "differ", "`result` differs"),
        "strides.py": ("Foreign(x[:, ::2])", "Foreign(x[:, ::2].T.contiguous().T)", "match", ""),
        "deque.py": ("collections.deque([x])", "collections.deque([-x])", "differ", "differs"),
        "set.py": ("{1, 2}", "{1, 3}", "differ", "is 2 at base"),
        "digits.py": ("decimal.Decimal(1)", "decimal.Decimal(2)", "differ", "'2' at head"),
        "sparse.py": ("sparse(5)", "sparse(5, 0.5) * 2", "match", ""),
        "moved.py": ("sparse(5)", "sparse(6)", "differ", "sparse in [10000000, 10000000]"),
        "nested.py": (nested.format([24, 40]), nested.format([40, 24]), "differ", "nested as"),
        "lock.py": ("threading.Lock()", "threading.Lock()", "unchecked", "cannot read"),
        "closure.py": ("lambda: x", "lambda: -x", "unchecked", "cannot read"),
    }
    bodies = {name: [f"return {result}" for result in case[:2]] for name, case in cases.items()}
    run = gate_changes(repo, pairs(bodies, inputs=LARGE, top=HOLDERS), *UNTIMED)
    assert_outputs(run, {name: case[2:] for name, case in cases.items()})


def test_nothing_excuses_a_wrong_output(repo):
    noise = "__import__('random').SystemRandom().random() * 1e-3"
    changes = pairs(
        {
            "nan.py": (f"return x + {noise}", "return x * float('nan')"),
            "far.py": (f"return x + {noise}", f"return x + 1 + {noise}"),
            "step.py": ("x.sub_(1e-5)", "x.sub_(2e-5)"),
        }
    )
    changes["renamed.py"] = [
        workload(
            f"return model.{name}(x).{op}()",
            inputs=f"torch.nn.ModuleDict(dict({name}=torch.nn.Linear(64, 8))), torch.randn(4, 64)",
            arguments="model, x",
        )
        for name, op in (("a", "relu"), ("b", "tanh"))
    ]
    changes["global.py"] = [
        workload(f"model(x).{op}().backward()", top="model = torch.nn.Linear(64, 8)")
        for op in ("sum", "mean")
    ]
    run = gate_changes(repo, changes, *UNTIMED)
    assert outputs(run) == dict.fromkeys(changes, "differ")
    assert ".model.bias.grad`" in run.by("workload")["global.py"]["message"]
