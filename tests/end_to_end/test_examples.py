"""Each example, as a repository of its own. Those for a GPU alone are in test_gpu_runtimes.py."""

import os
import shutil

import pytest

from support.repository import PROJECT


def run_example(repo, name, *flags):
    shutil.copytree(PROJECT / "examples" / name, repo.root, dirs_exist_ok=True)
    repo.commit()
    run = repo.run("--budget", "1ms", *flags)
    print(run.out, run.err)
    return {row["runtime"]: (row["status"], row["outputs"]) for row in run.rows}


RAN = ("measured", "match")


def test_attention(repo):
    assert run_example(repo, "attention", "--runtimes", "eager") == {"pytorch_eager": RAN}


def test_opencl(repo):
    pytest.importorskip("pyopencl")
    assert run_example(repo, "opencl") == {"python": RAN}


@pytest.mark.slow
def test_libtorch_and_saved_models(repo):
    repo.environment["CXXFLAGS"] = "-O0"
    assert run_example(repo, "libtorch") == {"libtorch": RAN}
    repo.git("rm", "-rq", ".")
    assert run_example(repo, "saved_models") == {"onnxruntime": RAN, "libtorch": RAN}


@pytest.mark.skipif(
    "KERNEL_GATE_TEST_HF_HOME" not in os.environ, reason="needs timm and a downloaded ResNet-18"
)
def test_resnet18(repo):
    repo.environment.update(HF_HOME=os.environ["KERNEL_GATE_TEST_HF_HOME"], HF_HUB_OFFLINE="1")
    assert run_example(repo, "resnet18", "--device", "cpu") == dict.fromkeys(
        ["pytorch_eager", "onnxruntime", "libtorch"], RAN
    )
