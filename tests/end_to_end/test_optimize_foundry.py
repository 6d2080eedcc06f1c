"""A KernelFoundry task, with KernelFoundry's own fixtures."""

import shutil

import pytest

from support.proposals import Script, fenced
from support.repository import PROJECT

pytest.importorskip("kernelfoundry")

FLAGS = ("--device=cpu", "--band=40%")


@pytest.mark.slow
def test_a_task_is_optimised_and_its_own_tests_are_a_further_check(repo):
    shutil.copytree(PROJECT / "examples/foundry_task", repo.root / "tasks/norms")
    repo.commit()
    before = (repo.root / "tasks/norms/row_norms.py").read_text()
    # Only the task's test has a matrix of one row.
    script = Script(repo, fenced("return x.norm(dim=-1).squeeze()\n"), fenced("return x.norm(dim=-1)\n"))
    run = repo.optimize("tasks/norms", *script.flags, *FLAGS, "--target=2", "--apply")
    assert run.decisions == ["runs", "kept"], run.out + run.err
    assert "test_a_vector_of_one_row` fails" in run.result["candidates"][0]["reason"]
    assert (run.result["file"], run.result["rounds"]) == ("tasks/norms/row_norms.py", 2)
    assert run.result["winner"]["speedup"]["low"] > run.result["to_beat"]["high"]
    assert "## Reference\n\n```\ndef reference(" in script.prompt(1)
    assert repo.git("status", "--porcelain", "--ignored") == "M tasks/norms/row_norms.py"
    after = (repo.root / "tasks/norms/row_norms.py").read_text().splitlines()
    assert after == [*before.splitlines()[:5], "    return x.norm(dim=-1)", "    # [EVOLVE_END]"]


@pytest.mark.slow
def test_validating_builds_the_kernel_and_finds_what_the_tests_miss(repo):
    task = shutil.copytree(PROJECT / "examples/foundry_task", repo.home / "task")
    builds = (
        "    def build(self, gpu_arch, power):\n        open('built.py', 'w').write(f'POWER = {power}')\n\n"
    )
    repo.write(
        {
            "../task/config.yaml": "hyperparameters:\n  buildtime: {power: 2}\n",
            "../task/task.py": (task / "task.py")
            .read_text()
            .replace("    def test_a_", builds + "    def test_a_"),
            "../task/row_norms.py": "from built import POWER\n# [EVOLVE_START]\n"
            "def row_norms(x): return x.relu().pow(POWER).sum(-1).sqrt()\n# [EVOLVE_END]\n",
        }
    )
    run = repo.gate("optimize", task, "--validate", *FLAGS)
    assert (run.status, "accuracy          FAIL" in run.out) == (1, True), run.out + run.err
    repo.write({"../task/config.yaml": "language: SYCL\n"})
    assert "config.yaml:1: " in repo.gate("optimize", task, "--validate").err


@pytest.mark.slow
def test_a_benchmark_may_give_a_list_of_inputs_to_rotate(repo):
    task = shutil.copytree(PROJECT / "examples/foundry_task", repo.home / "task")
    text = (task / "task.py").read_text()
    listed = text.replace(
        "args=(torch.randn(rows, 64),)", "args=[(torch.randn(rows, 64),)] * 2, kwargs=[{}] * 2"
    )
    assert listed != text
    repo.write({"../task/task.py": listed})
    run = repo.gate("optimize", task, "--validate", *FLAGS)
    assert run.status == 0, run.out + run.err
