"""What each runtime costs: a whole run of one unchanged row, with empty caches and then with warm ones."""

import json

from support.repository import PROJECT
from support.runtime_workloads import layers

from .tools import repository_with


def _example(*paths):
    return {path.partition("/")[2]: (PROJECT / "examples" / path).read_text() for path in paths}


def _workloads(device):
    """By runtime, the files, of which the first is the workload."""
    plain = {"w.py": layers()}
    if device == "cpu":
        numpy = "import numpy\ndef make_inputs(size): return numpy.ones((256, 256))\ndef run(x): return x @ x"
        return {
            **dict.fromkeys(["pytorch_eager", "torch_compile", "onnxruntime", "libtorch"], plain),
            "python": {"w.py": numpy},
            "command": {"w.py": "import time; time.sleep(0.1)"},
        }
    return {
        **dict.fromkeys(["libtorch", "pytorch_eager", "torch_compile", "cuda_graphs"], plain),
        "triton": _example("triton_softmax/fused_softmax.py"),
        "cuda": _example("cuda_reduction/bench.cu", "cuda_reduction/row_sums.cuh"),
    }


def print_costs(device):
    print("| Runtime | Device | Cold run | Warm run | Warm pair |\n|---|---|---|---|---|")
    for runtime, files in _workloads(device).items():
        # A wide band, so that every run takes the fewest pairs.
        config = {
            "workloads": [*files][:1],
            "runtimes": runtime,
            "device": device,
            "band": "40%",
            "parallel": 1,
        }
        with repository_with({**files, ".kernel-gate.yml": json.dumps(config)}) as repository:
            cold, warm = repository.run(), repository.run()
        pairs = max(len(metric["samples"]) for metric in warm.row["metrics"].values())
        seconds = (f"{run.result['duration_seconds']:.0f} s" for run in (cold, warm))
        print(
            f"| `{runtime}` | {device} |",
            " | ".join(seconds),
            f"| {warm.row['sampling_seconds'] / pairs:.2f} s |",
        )
