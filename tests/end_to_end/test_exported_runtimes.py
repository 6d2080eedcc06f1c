"""`onnxruntime`, `libtorch` and `kernel-gate bench`, on the CPU."""

import io
import json
import pickle
import zipfile

import pytest

from support.runtime_workloads import (
    assert_only_slowed_rows_block,
    gate,
    layers,
    log_compiles,
    same_and_slowed,
)

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")


def onnx_model(products, shape=("batch", 64, 128), location=None):
    """Multiplies by the identity so many times. Gives its bytes, and those of its external data."""
    import numpy
    import onnx

    weight = onnx.numpy_helper.from_array(numpy.eye(128, dtype="float32"), "w")
    data = weight.raw_data
    if location:
        onnx.external_data_helper.set_external_data(weight, location, 0, len(data))
        weight.ClearField("raw_data")
    nodes = [onnx.helper.make_node("MatMul", [f"x{n}", "w"], [f"x{n + 1}"]) for n in range(products)]
    ends = [
        [onnx.helper.make_tensor_value_info(f"x{n}", onnx.TensorProto.FLOAT, shape)] for n in (0, products)
    ]
    graph = onnx.helper.make_graph(nodes, "products", *ends, [weight])
    model = onnx.helper.make_model(graph, ir_version=9, opset_imports=[onnx.helper.make_opsetid("", 18)])
    return model.SerializeToString(), data


def test_onnx_files_with_a_dynamic_batch_and_external_data(repo):
    quick, slow = onnx_model(2)[0], onnx_model(16)[0]
    external, data = onnx_model(2, location="weights.bin")
    changes = {
        "same.onnx": (external, external),
        "slowed.onnx": (quick, slow),
        "cut.onnx": (quick, quick[:5000]),
        "pointer.onnx": (quick, b"version https://git-lfs.github.com/spec/v1\n"),
        "lost_data.onnx": (quick, onnx_model(2, location="lost.bin")[0]),
        "free_axis.onnx": (quick, onnx_model(2, ("batch", "length", 128))[0]),
        "fixed.onnx": (onnx_model(2, (2, 64, 128))[0],) * 2,
        "made_fixed.onnx": (quick, onnx_model(2, (2, 64, 128))[0]),
    }
    repo.commit({"weights.bin": data})
    config = {"workloads": [*changes, "new.onnx"], "batch_sizes": 4, "harness": "head"}
    repo.commit(
        {
            ".kernel-gate.yml": json.dumps({"band": "40%", **config}),
            **{name: base for name, (base, _) in changes.items()},
        }
    )
    repo.write({"new.onnx": quick, **{name: head for name, (_, head) in changes.items()}})
    rows = repo.run().by("workload")
    assert_only_slowed_rows_block([rows["same.onnx"], rows["slowed.onnx"]])
    assert (rows["fixed.onnx"]["verdict"], rows["new.onnx"]["verdict"]) == ("skipped", "new")
    for name, cause in {
        "cut.onnx": "is cut short, or is not an ONNX model",
        "pointer.onnx": "Git LFS pointer",
        "lost_data.onnx": "`lost.bin`, which is missing",
        "free_axis.onnx": "{length: 128}",
        "made_fixed.onnx": "batch size is fixed",
    }.items():
        assert rows[name]["status"] == "broken_at_head"
        assert cause in rows[name]["cause"]


@pytest.mark.slow
def test_onnxruntime_exports_a_python_workload(repo):
    changes = {
        **same_and_slowed(),
        "writes.py": (layers("x.copy_(y)"),) * 2,
        "fails.py": (layers(), layers("y = y * len(str(y[0, :1].tolist()[0].hex()))")),
    }
    exporter = ["onnxscript", "torch._dynamo", "torch.onnx._internal.exporter._compat"]
    config = {"runtimes": "onnxruntime", "dtypes": ["float32", "bfloat16"], "preload": exporter}
    rows = gate(repo, changes, config).rows
    measured = {row["workload"]: row for row in rows if row["dtype"] == "float32"}
    assert_only_slowed_rows_block([measured["same.py"], measured["slowed.py"]])
    assert (measured["writes.py"]["verdict"], "inputs[1]" in measured["writes.py"]["cause"]) == (
        "skipped",
        True,
    )
    assert measured["fails.py"]["status"] == "broken_at_head"
    assert "The export to ONNX failed: " in measured["fails.py"]["cause"]
    assert {row["verdict"] for row in rows if row["dtype"] == "bfloat16"} == {"skipped"}


@pytest.mark.slow
def test_bench_compares_runtimes_and_their_outputs(repo):
    # An exporter sees no sleep, and takes the other branch.
    sleepy = layers("if not torch.compiler.is_compiling():\n        __import__('time').sleep(0.005)")
    repo.commit({"sleepy.py": sleepy, "unlike.py": layers("y = y + torch.compiler.is_compiling()")})
    flags = (
        "--runtimes",
        "eager,onnx",
        "--batch-sizes",
        "2",
        "--band",
        "40%",
        "--price",
        "$3.60",
        "--json",
        "-",
    )
    done = repo.gate("bench", *flags, "--filter", "sleepy")
    baseline, exported = json.loads(done.out)["results"]
    assert (done.status, baseline["verdict"], exported["verdict"], exported["outputs"]) == (
        0,
        "baseline",
        "faster",
        "match",
    )
    assert exported["seconds"] == pytest.approx(baseline["seconds"] * (1 + exported["change"]["median"]))
    assert exported["items_per_second"] == pytest.approx(2 / exported["seconds"])
    assert exported["cost_per_million"] == pytest.approx(1000 / exported["items_per_second"])
    assert "cost per million" in done.err

    repo.write({".kernel-gate.yml": "rtol: 1e-3"})
    unlike = repo.gate("bench", *flags, "--filter", "unlike", "--budget", "1ms")
    assert (unlike.status, json.loads(unlike.out)["results"][1]["outputs"]) == (1, "differ")
    assert "no runtime to compare with pytorch_eager" in repo.gate("bench").err


class Products(torch.nn.Module):
    def __init__(self, count):
        super().__init__()
        self.count = count
        self.register_buffer("weight", torch.eye(128))

    def forward(self, x):
        for _ in range(self.count):
            x = x @ self.weight
        return x


def saved(save, value):
    file = io.BytesIO()
    save(value, file)
    return file.getvalue()


def traced(count):
    # As an older PyTorch made them: the public names are gone.
    model = torch.jit._trace.trace(Products(count), torch.ones(2, 64, 128))
    return saved(torch.jit._serialization.save, model)


def exported(count):
    shapes = ({0: torch.export.Dim("batch")},)
    return saved(
        torch.export.save,
        torch.export.export(Products(count), (torch.ones(2, 64, 128),), dynamic_shapes=shapes),
    )


def with_pickled_inputs(archive, marker):
    """Loading it in the usual way makes the folder `marker`."""

    class Maker:
        def __reduce__(self):
            return __import__("os").mkdir, (str(marker),)

    changed = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(archive)) as source, zipfile.ZipFile(changed, "w") as target:
        for name in source.namelist():
            target.writestr(
                name, saved(torch.save, Maker()) if "sample_inputs" in name else source.read(name)
            )
    return changed.getvalue()


CPP = """
#include <ATen/ops/eye.h>
#include <ATen/ops/randn.h>
#include <kernel_gate.hpp>

std::tuple<at::Tensor, at::Tensor> make_inputs(int64_t batch_size, std::string, std::string) {
  return {at::randn({batch_size, 64, 128}), at::eye(kernel_gate::argument("width", 0))};
}

at::Tensor run(at::Tensor x, const at::Tensor& weight) {
  for (int product = 0; product < PRODUCTS; ++product) x = x.matmul(weight);
  return x;
}
"""


@pytest.mark.slow
def test_libtorch_runs_python_workloads_saved_models_and_cpp(repo):
    log = log_compiles(repo)
    repo.environment["CXXFLAGS"] = "-O0"
    marker = repo.home / "unpickled"
    script, program = traced(2), exported(2)
    working = {
        **same_and_slowed(),
        "same.pt": (script, script),
        "slowed.pt": (script, traced(16)),
        "slowed.pt2": (program, exported(16)),
        "slowed.cpp": ('#include "count.hpp"\n' + CPP,) * 2,
    }
    broken = {
        "weights.pth": (script, saved(torch.save, Products(2).state_dict()), "holds a state dict"),
        "old.pth": (script, pickle.dumps({}), "holds a state dict"),
        "cut.pt": (script, script[:3000], "is cut short"),
        "pickled.pt2": (program, with_pickled_inputs(program, marker), "pickled Python objects"),
        "typo.cpp": (
            working["slowed.cpp"][0],
            "#include <missing.hpp>\n",
            "typo.cpp:1:10: fatal error: missing.hpp",
        ),
    }
    changes = {**working, **{name: sides[:2] for name, sides in broken.items()}}
    entries = [
        {"path": name, "cases": {"wide": {"width": 128}}} if name.endswith(".cpp") else name
        for name in changes
    ]
    changes["count.hpp"] = "#define PRODUCTS 2", "#define PRODUCTS 16"
    rows = gate(repo, changes, {"runtimes": "libtorch", "batch_sizes": 4, "workloads": entries}).by(
        "workload"
    )
    assert_only_slowed_rows_block(rows[name] for name in working)
    for name, (_, _, cause) in broken.items():
        assert rows[name]["status"] == "broken_at_head"
        assert cause in rows[name]["cause"]
    assert not marker.exists()

    log.unlink()
    warm = repo.run("--workload", "same.py", "--workload", "slowed.cpp", "--budget", "1ms")
    assert ([row["outputs"] for row in warm.rows], log.exists()) == (["match"] * 2, False)


@pytest.mark.slow
def test_each_side_links_its_own_library(repo):
    repo.environment.update(CXXFLAGS="-O0", LDFLAGS="-L. -lcount")
    linked = "int count();\n" + CPP.replace("PRODUCTS", "count()")
    config = {
        "build": "c++ -fPIC -c count.cpp && ar r libcount.a count.o",
        "workloads": "slowed.cpp",
        "cases": {"wide": {"width": 128}},
        "batch_sizes": 4,
    }
    counts = [f"int count() {{ return {count}; }}" for count in (2, 16)]
    assert_only_slowed_rows_block(
        gate(repo, {"slowed.cpp": (linked, linked), "count.cpp": counts}, config).rows
    )


def test_an_ignored_model_is_not_compared_with_itself(repo):
    repo.commit({".gitignore": "*.onnx", "stale.onnx": onnx_model(2)[0]})
    run = repo.run("--workload", "stale.onnx")
    assert (run.status, "must be made by `build:`" in run.err) == (2, True)
