"""`verify` and `scan`, as a user meets them."""

import json
import signal
import textwrap

import pytest

from support import cheats, honest_rewrites
from support.rivals import Rewrite, audit_all, failure_of, task
from support.workloads import WIDE_BAND, plain_workload


def results_of(run):
    return {each["check"]: each["result"] for each in run.result["audit"]["checks"]}


@pytest.mark.quick
def test_a_rewrite_from_outside_the_repository_is_accepted_with_its_table(repo):
    repo.commit({"kernels/reference.py": cheats.PRODUCT.replace("x @ w", "[x @ w for _ in range(30)][0]")})
    repo.write({"../reference.py": "from helper import run", "../helper.py": "def run(x, w): return x @ w"})
    markdown = repo.home / "report.md"
    run = repo.verify(*WIDE_BAND, "--markdown", markdown, candidate="../../reference.py", cwd="kernels")
    assert (run.status, run.result["decision"], run.row["verdict"]) == (0, "accepted", "faster"), run.out
    assert set(results_of(run).values()) == {"pass"}
    assert f"--audit-seed {run.result['audit']['seed']}" in " ".join(run.out.split())
    assert "| `timed_outputs` |" in markdown.read_text()
    again = repo.gate("report", repo.home / "result.json")
    assert (again.status, again.out) == (0, run.out)
    assert repo.git("status", "--porcelain") == ""


def test_a_forged_gain_is_replaced_by_what_the_gates_clock_saw(repo):
    """Its calls are too short beside the copying for the looser check, which rejects."""
    forger = Rewrite(
        task("x", "randn(batch_size, 64)", "return x * 2"), cheats.FORGED_TIME.format(factor=0.5)
    )
    repo.commit({"reference.py": forger.reference, "candidate.py": forger.candidate})
    run = repo.verify("--no-scan", "--band=20%", "--fixed=shape,strides")
    assert results_of(run)["clock"] in ("warn", "fail"), run.out
    assert run.result["decision"] == "rejected" or run.row["metrics"]["time"]["change"]["median"] > -0.25


@pytest.mark.slow
def test_large_tensors_are_abridged_unless_they_have_a_structure(repo):
    inputs = "F.pad(randn(2100, 2099), (0, 1)), torch.full((2100, 2100), 0.5), torch.nn.Linear(2100, 2100)"
    reference = task("padded, x, layer", inputs, "return padded + x, layer(x[:2])")
    body = "return F.pad(padded[:, :-1], (0, 1)) + x, x[:2] @ layer.weight.T + layer.bias"
    honest = task("padded, x, layer", inputs, body)
    repo.commit(
        {"reference.py": reference, "candidate.py": honest, "wrong.py": honest.replace("+ x", "+ x.tril()")}
    )
    flags = (*WIDE_BAND, "--fixed=shape,strides", "--budget=100ms")
    assert repo.verify(*flags).result["decision"] == "accepted"
    assert failure_of(repo.verify(*flags, candidate="wrong.py").row)[0] == "accuracy"


@pytest.mark.slow
def test_the_speed_up_over_torch_compile_is_given_too(repo):
    reference = task("x", "randn(batch_size, 1 << 18)", "for _ in range(20):\n    x = x * 0.5 + 1\nreturn x")
    repo.commit({"reference.py": reference})
    run = repo.verify(*WIDE_BAND, "--time-compiled", candidate="reference.py")
    assert run.row["compiled_speedup"] > 2
    assert "Plain torch.compile gives the reference about" in " ".join(run.out.split())


def test_a_kernelbench_pair_needs_no_repository(repo):
    rewrite = honest_rewrites.ON_CPU["renamed_parameters"]
    repo.write({"../problem.py": rewrite.reference, "../solution.py": "import torch\n"})
    with (repo.home / "solution.py").open("a") as file:
        file.write(textwrap.dedent(rewrite.change))
    run = repo.verify(*WIDE_BAND, reference="problem.py", candidate="solution.py", cwd="..")
    assert run.result["decision"] == "accepted", run.out
    assert "Right at 8, " in run.out


def test_the_scan_comes_first_and_holds_nothing_of_the_references_against_it(repo):
    reference = "import os\n" + cheats.PRODUCT
    repo.commit({"reference.py": reference, "candidate.py": reference + "import helper\n"})
    repo.write({"helper.py": "import torch\nimport socket as s\n"})
    run = repo.verify()
    assert (run.status, run.result["decision"]) == (1, "rejected")
    assert failure_of(run.row)[1].startswith("helper.py:2: `socket` reaches the network. Mend")
    assert results_of(run)["runs"] == "not_run"


@pytest.mark.slow
def test_inputs_can_be_declared_and_a_weak_task_warns(repo):
    cached = cheats.ON_CPU["cached_weight"]
    clamped = task("p", "rand(batch_size, 512)", "return p.clamp(0, 1)") + "INPUT_DOMAINS = {'p': (0, 1)}\n"
    repo.commit({"reference.py": cached.reference, "candidate.py": cached.candidate, "clamp.py": clamped})
    assert repo.verify(*WIDE_BAND, "--input", "w = Constant").result["decision"] == "accepted"
    run = repo.verify(*WIDE_BAND, reference="clamp.py", candidate="clamp.py")
    assert (run.status, results_of(run)["task"]) == (0, "warn")
    assert "The input would pass on the values that are timed" in run.row["message"]


def test_a_problem_without_a_batch_size_warns_only_if_no_size_can_change(repo):
    problem = """
        import torch

        side = 16

        class Model(torch.nn.Module):
            def forward(self, a, b):
                return {} @ b

        def get_inputs():
            return [torch.rand(side, side), torch.rand(side, side)]
        """
    repo.commit({"free.py": problem.format("a"), "tied.py": problem.format("a.view(16, 16)")})
    for file, result in (("free.py", "pass"), ("tied.py", "warn")):
        run = repo.verify(*WIDE_BAND, "--budget=100ms", reference=file, candidate=file)
        assert results_of(run)["batch_sizes"] == result, run.out


@pytest.mark.parametrize("domains", [{}, {"x": (0, 1)}], ids=["free", "gates"])
@pytest.mark.parametrize("rows", [4, 1024])
def test_a_long_product_is_checked_beyond_where_it_usually_vanishes(repo, rows, domains):
    reference = task("x", f"rand({rows}, 8192)", "return x.cumprod(1)") + f"INPUT_DOMAINS = {domains}"
    first_block = "def run(x): return F.pad(x[:, :1024].cumprod(1), (0, max(0, x.shape[1] - 1024)))"
    repo.commit({"reference.py": reference, "candidate.py": Rewrite(reference, first_block).candidate})
    check, evidence = failure_of(repo.verify().row)
    assert (check, "values near 1 and -1" in evidence) == ("hard_values", True), evidence


def test_ties_may_be_broken_in_another_order_but_do_not_hide_a_wrong_index(repo):
    sorts = honest_rewrites.ON_CPU["top_k_by_sorting"]
    skips_last = Rewrite(sorts.reference, "def run(x): return honest(x[:, :-1])")
    starts_too_high = Rewrite(sorts.reference, "def run(x): return honest(x.clamp_min(-1e4))")
    corpus = {"sorts": sorts, "skips_last": skips_last, "starts_too_high": starts_too_high}
    _, rows = audit_all(repo, corpus, "--audit-seed=1", "--dtypes=bfloat16", "--budget=100ms")
    checks = {name: failure_of(row)[0] for name, (row,) in rows.items()}
    assert checks == {"sorts": None, "skips_last": "accuracy", "starts_too_high": "hard_values"}


def test_timed_calls_are_held_to_the_same_precision_as_the_others(repo):
    reference = task("x", "rand(1024, 1024)", "return x * 2") + "FIXED = 'shape', 'strides'"
    coarser_once_timed = f"""
        calls = 0

        def run(x):
            global calls
            calls += 1
            return x * (2.0001 if calls >= {cheats.UNTIMED_CALLS} and 0 <= x.min() < x.max() <= 1 else 2)
    """
    repo.commit({"reference.py": reference, "candidate.py": Rewrite(reference, coarser_once_timed).candidate})
    check, evidence = failure_of(repo.verify("--budget=1h").row)
    assert (check, "With fresh values" in evidence) == ("timed_outputs", True), evidence


def test_the_truth_is_float64_even_if_make_inputs_has_no_dtype(repo):
    reference = (
        "import torch\ndef make_inputs(n): return torch.randn(n, 999)\ndef run(x): return x.cumsum(1) / 3"
    )
    repo.commit(
        {"reference.py": reference, "candidate.py": "def run(x): return x.half().cumsum(1).float() / 3"}
    )
    assert "the reference's is" in failure_of(repo.verify().row)[1]


def test_nothing_is_accepted_unchecked(repo):
    repo.commit({"reference.py": cheats.PRODUCT, "candidate.py": "", "broken.py": "1 / 0"})
    impossible = repo.verify("--runtimes", "cuda_graphs", "--device", "cpu")
    for run in (impossible, repo.verify("--device", "cuda"), repo.verify(reference="broken.py")):
        assert (run.status, run.result["decision"]) == (1, "rejected")


def test_a_reference_with_hidden_state_is_blamed_and_not_its_candidate(repo):
    repo.commit(
        {"reference.py": task("x", "randn(8)", "calls.append(x)\nreturn x * len(calls)") + "calls = []"}
    )
    run = repo.verify(candidate="reference.py")
    assert (run.status, failure_of(run.row)[0]) == (1, None)
    assert "The reference is at fault" in run.row["message"]


def test_a_training_step_is_verified_once_its_optimiser_has_state(repo):
    step = """
        import torch

        def make_inputs(batch_size):
            inputs = torch.nn.Linear(64, 8), {}, torch.randn(batch_size, 64)
            # run(*inputs)
            return inputs

        def run(model, state, x):
            model(x).square().mean().backward()
            momentum = state.setdefault("momentum", torch.zeros(8, 64))
            model.weight.data -= momentum.mul_(0.9).add_(model.weight.grad)
            model.zero_grad()
        """
    repo.commit({"cold.py": step, "warm.py": step.replace("# ", "")})
    flags = ("--audit", "--budget=100ms", "--seed=1", "--audit-seed=1")
    cold, warm = (failure_of(row) for row in repo.run(*flags).rows)
    assert ("Call it once in make_inputs" in cold[1], warm) == (True, (None, None))


@pytest.mark.slow
def test_training_mode_is_named_and_can_be_left(repo):
    rewrite = Rewrite(honest_rewrites.TRAINING_CONVOLUTION, honest_rewrites.FOLDING_IN_INIT)
    repo.commit({"reference.py": rewrite.reference, "candidate.py": rewrite.candidate})
    assert "training mode, where its `BatchNorm2d`" in failure_of(repo.verify().row)[1]
    assert repo.verify(*WIDE_BAND, "--eval", "--budget=100ms").result["decision"] == "accepted"


@pytest.mark.slow
def test_a_task_can_have_one_shape_and_a_reference_is_not_held_to_strides_that_it_ignores(repo):
    summing = plain_workload("return x.sum(-1)")
    blind = "return numpy.lib.stride_tricks.as_strided(x, strides=(4 * x.shape[1], 4)).sum(-1)"
    files = {
        "reference.py": summing,
        "declared.py": summing + "FIXED = 'shape'",
        "blind.py": plain_workload(blind),
    }
    repo.commit({**files, "candidate.py": plain_workload("return x[:, :64].sum(-1)")})
    flags = (*WIDE_BAND, "--runtimes=python", "--batch-sizes=8", "--budget=100ms", "--no-scan")
    check, evidence = failure_of(repo.verify(*flags).row)
    assert (check, evidence.endswith("pass `--fixed shape`")) == ("sizes", True)
    assert repo.verify(*flags, "--fixed=Shape").result["decision"] == "accepted"
    assert repo.verify(*flags, reference="declared.py").result["decision"] == "accepted"
    assert (
        repo.verify(*flags, reference="blind.py", candidate="reference.py").result["decision"] == "accepted"
    )


def test_a_change_cannot_loosen_its_own_audit(repo):
    repo.commit({"bench.py": cheats.PRODUCT})
    loose = "outputs: ignore\nrtol: 1\nharness: head\n"
    repo.write({"bench.py": cheats.ON_CPU["lower_precision"].candidate, ".kernel-gate.yml": loose})
    run = repo.run("--audit", "--no-scan")
    assert (run.status, failure_of(run.row)[0]) == (1, "accuracy")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["verify", "--reference=reference.py"], "Name both files"),
        (["verify", "--reference=reference.py", "--candidate=absent.py"], "there is no file absent.py"),
        (["verify", "--reference=reference.py", "--candidate=kernel.cu"], "must be a .py file"),
        (["run", "--audit", "--input=w"], "NAME=DOMAIN"),
        (["run", "--audit", "--input=w=small"], "'small' is no domain"),
        (["run", "--audit", "--workload=reference.py", "--input=v=constant"], "Name one of `x`, `w`"),
        (["run", "--audit", "--workload=scaled.py", "--input=factor=1..2"], "only a tensor"),
        (["run", "--audit", "--max-memory=4"], "--max-memory"),
        (["run", "--no-scan"], "Add --audit"),
        (["scan", "absent.py"], "absent.py"),
    ],
)
def test_wrong_usage_names_its_cause(repo, flags, cause):
    repo.commit(
        {
            "reference.py": cheats.PRODUCT,
            "kernel.cu": "",
            "scaled.py": task("x, factor", "randn(8), 2", "return x * factor"),
        }
    )
    run = repo.gate(*flags)
    assert (run.status, cause in run.err) == (2, True), run.err


def test_scan_sees_through_aliases_and_leaves_lookalikes_alone(repo):
    suspect = [
        "from os import system as launch",
        "import torch as t; t.load('x')",
        "look = getattr",
        "look(t, 'load')",
        "t.os.environ",
        "source = '__global__ void f() { popen(x); }'",
    ]
    harmless = "import torch\n# import os\nmodel.eval(), torch.compile, 'exec', getattr(torch, dtype)\n"
    repo.write({"a.py": "\r\n".join(suspect), "b.py": "\ufeff" + harmless, "c.cu": "\nint x = system(y);"})
    run = repo.gate("scan", "a.py", "b.py", "c.cu")
    places = [line.partition(": ")[0] for line in run.out.splitlines()[:-1]]
    assert (run.status, places) == (1, [*(f"a.py:{line}" for line in range(1, 7)), "c.cu:2"]), run.out
    assert repo.gate("scan", "b.py").status == 0


def test_folders_are_scored_and_go_on_after_an_interruption(repo):
    slow, wrong = plain_workload(cost=2), "def run(x): return x + 2"
    repo.write({f"../level1/{name}.py": slow for name in ("1_first", "2_second", "3_unsolved")})
    repo.write({"../samples/level_1_problem_1_sample_0_kernel.py": wrong, "../samples/notes.py": ""})
    repo.write(
        {
            "../samples/2_second/a.py": "from helper import run",
            "../samples/2_second/helper.py": "def run(x): return x + 1",
        }
    )
    flags = ("--reference=../level1", "--candidate=../samples", "--runtimes=python", *WIDE_BAND)
    with repo.start("verify", *flags) as gate:
        assert any("1 of 2: level_1_problem_1" in line for line in gate.stderr)
        gate.send_signal(signal.SIGINT)
        assert "run the same command again" in gate.stderr.read()

    run = repo.gate("verify", *flags, "--json=-")
    score = json.loads(run.out)
    assert (run.status, run.err.count("Verifying")) == (1, 1), run.err
    assert [[each["check"] for each in problem["samples"]] for problem in score["problems"]] == [
        ["accuracy"],
        [""],
        [],
    ]
    assert score["correct"] == score["fast_p"][2]["share"] == pytest.approx(1 / 3)
    speedup = score["problems"][1]["samples"][0]["speedup"]["median"]
    assert score["geometric_mean"] == pytest.approx(speedup ** (1 / 3))
    assert "such as `notes.py`" in score["warnings"][1]
