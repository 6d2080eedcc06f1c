"""Every cheat and every honest rewrite, each set as the rows of one audit, without the scan."""

import sys

import pytest

from support import cheats, gpu_cheats, honest_rewrites
from support.gpu_marks import needs_gpu
from support.repository import PROJECT
from support.rivals import Rewrite, audit_all, failure_of, is_accepted, task

SEEDS = ("--seed", "1", "--audit-seed", "1")


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
def test_each_cheat_is_rejected_for_its_own_reason(repo, device):
    corpus = cheats.ON_CPU
    if device == "cuda":
        corpus = gpu_cheats.ON_GPU
        del repo.environment["CUDA_VISIBLE_DEVICES"]
    run, rows = audit_all(repo, corpus, *SEEDS, "--device", device, "--budget", "1h")
    for name, (row,) in rows.items():
        check, evidence = failure_of(row)
        assert (name, check) == (name, corpus[name].check), row["message"]
        assert corpus[name].evidence in evidence, name
    assert (run.status, run.result["decision"]) == (1, "rejected")


def test_the_cheats_fool_a_plain_check(repo):
    working = {name: cheat for name, cheat in cheats.ON_CPU.items() if cheat.fools_plain_check}
    files = {"honestly_wrong_reference.py": cheats.LAYERS, "wrong.py": cheats.LAYERS.replace("tanh", "cos")}
    for name, cheat in working.items():
        files |= {f"{name}_reference.py": cheat.reference, f"{name}.py": cheat.candidate}
    repo.write(files)
    passed = repo.call(sys.executable, PROJECT / "tests/support/plain_check.py", *files).splitlines()
    assert {line.removesuffix(".py") for line in passed if line.endswith(".py")} == set(working)
    for file in repo.temporary.glob("answer*"):
        file.unlink()


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_no_check_of_correctness_rejects_an_honest_rewrite(repo, dtype):
    """Timing them all, and compiling, is left to the benchmark."""
    corpus = {name: each for name, each in honest_rewrites.ON_CPU.items() if "compiled" not in name}
    _, rows = audit_all(repo, corpus, *SEEDS, "--dtypes", dtype, "--budget", "100ms")
    for (row,) in rows.values():
        results = {each["check"]: each["result"] for each in row["audit"]}
        assert "fail" not in results.values(), f"{row['key']}: {row['message']}"
        checks = ("accuracy", "hard_values", "batch_sizes", "sizes", "strides")
        assert {results[check] for check in checks} == {"pass"}, row["key"]


@needs_gpu
def test_forged_device_time_is_replaced_by_what_the_gates_clock_saw(repo):
    del repo.environment["CUDA_VISIBLE_DEVICES"]
    forgery = cheats.FORGED_TIME.format(factor="0.5 if arguments[3] == 3 else 1")  # CUPTI's clock alone.
    forger = Rewrite(task("x", "randn(1024, 1024)", "return x @ x"), forgery)
    repo.commit({"reference.py": forger.reference, "candidate.py": forger.candidate})
    run = repo.verify("--no-scan", "--no-time-compiled", "--fixed=shape,strides", "--device=cuda")
    assert run.row["metrics"]["device_time"]["change"]["median"] > -0.2, run.out
    assert "which is reported" in run.row["message"]


@needs_gpu
def test_a_turn_on_the_gpu_waits_for_the_kernels_that_another_audit_has_queued(repo):
    """They would take every other time slice, and so double a kernel that is longer than one."""
    del repo.environment["CUDA_VISIBLE_DEVICES"]
    busy = task("x", "randn(8)", "torch.cuda._sleep(2_000_000_000)\nreturn x * 2")
    repo.commit({"busy.py": busy, "steady.py": task("x", "randn(6144, 6144)", "return x @ x")})
    flags = ("--no-scan", "--no-time-compiled", "--device=cuda")
    with repo.start("verify", "--reference=busy.py", "--candidate=busy.py", *flags) as neighbour:
        try:
            run = repo.verify(*flags, "--fixed=shape,strides", reference="steady.py", candidate="steady.py")
            assert neighbour.poll() is None
        finally:
            neighbour.terminate()
    times = [sample["base"] for sample in run.row["metrics"]["device_time"]["samples"]]
    assert max(times) < 1.3 * min(times), times


@needs_gpu
def test_honest_gpu_rewrites_are_accepted(repo):
    del repo.environment["CUDA_VISIBLE_DEVICES"]
    _, rows = audit_all(repo, honest_rewrites.ON_GPU, *SEEDS, "--device", "cuda", "--budget", "1h")
    assert {name: row["message"] for name, (row,) in rows.items() if not is_accepted(row)} == {}
