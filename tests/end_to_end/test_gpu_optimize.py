"""`optimize` on a GPU."""

import shutil

import pytest

from support.gpu_marks import needs_gpu
from support.proposals import Script, fenced
from support.repository import PROJECT, Repository
from support.rivals import task

pytestmark = needs_gpu


def optimize_copy(home, name, *flags, edit=None):
    repo = Repository(home)
    shutil.copytree(PROJECT / "examples" / name, repo.root, dirs_exist_ok=True)
    if edit:
        file, old, new = edit
        repo.write({file: (repo.root / file).read_text().replace(old, new)})
    repo.commit()
    run = repo.optimize(*flags)
    print(run.err, run.out)
    return run


def optimize_example(home, name, *flags, edit=None):
    run = optimize_copy(home, name, *flags, edit=edit)
    assert run.result["winner"]["verification"]["results"][0]["device"] == "cuda"
    assert run.result["winner"]["speedup"]["low"] > 1.5
    assert "It is of the GPU's own time" in run.out
    return run


def test_the_search_mends_a_mistuned_triton_kernel(tmp_path):
    assert (
        optimize_example(tmp_path, "tuned_swiglu", "swiglu.py", "--rounds=2").result["proposer"] == "search"
    )


def test_the_search_finds_a_cuda_workloads_header(tmp_path):
    mistuned = ("row_sums.cuh", "threads_a_row = 256;", "threads_a_row = 32;  // [TUNE] 32, 256")
    run = optimize_example(
        tmp_path, "cuda_reduction", "bench.cu", "--dtypes=float32", "--batch-sizes=64", edit=mistuned
    )
    assert run.result["file"] == "row_sums.cuh"


def test_a_models_triton_kernel_replaces_pytorchs_operations(tmp_path):
    fused = (PROJECT / "examples/tuned_swiglu/swiglu.py").read_text().replace("BLOCK = 32 ", "BLOCK = 1024 ")
    plain = fused[: fused.index("    result = ")] + "    return gate * (1 / (1 + torch.exp(-gate))) * up\n"
    (tmp_path / "model").mkdir()
    script = Script(
        Repository(tmp_path / "model"), fenced(fused.replace("* y,", "* y * 1.01,")), fenced(fused)
    )
    original = (PROJECT / "examples/tuned_swiglu/swiglu.py").read_text()
    flags = ("swiglu.py", "--runtimes=eager", "--language=triton", "--candidates=2", *script.flags)
    run = optimize_example(tmp_path, "tuned_swiglu", *flags, edit=("swiglu.py", original, plain))
    assert run.decisions == ["accuracy", "kept"]
    assert run.result["machine"]["gpu"] in script.prompt(1) and "aten::exp" in script.prompt(1)


def test_a_kernelfoundry_task(tmp_path):
    pytest.importorskip("kernelfoundry")
    optimize_example(tmp_path, "foundry_task", ".", "--target=2")


def test_without_parameters_the_search_tries_torch_compile(tmp_path):
    run = optimize_example(tmp_path, "rmsnorm", "bench.py", "--batch-sizes=4096")
    assert "+@torch.compile(dynamic=False)\n def rms_norm(" in run.result["candidates"][0]["diff"]
    assert (
        0.8
        < run.result["winner"]["verification"]["results"][0]["compiled_speedup"]
        / run.result["winner"]["speedup"]["median"]
        < 1.25
    )


def test_a_call_that_waits_for_its_launches_is_judged_by_the_hosts_time(tmp_path):
    repo = Repository(tmp_path)
    steps = "for _ in range(12):\n    x = (x @ w).softmax(-1)\n    torch.cuda.synchronize()\nreturn x"
    repo.commit({"bench.py": task("x, w", "randn(8, 64), randn(64, 64)", steps)})
    run = repo.optimize("bench.py", "--fixed=shape,strides")
    print(run.err, run.out)
    winner = run.result["winner"]
    assert "CUDA graphs" in run.result["candidates"][winner["candidate"] - 1]["idea"]
    assert list(winner["verification"]["results"][0]["metrics"]) == ["time"]
    assert winner["speedup"]["low"] > 1.5
