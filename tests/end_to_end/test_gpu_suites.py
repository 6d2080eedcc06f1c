"""Scripts that use Triton's own timers, on a GPU."""

import pytest

from support.gpu_marks import needs_gpu
from support.repository import Repository
from support.workloads import LITTLE_EVIDENCE

pytestmark = needs_gpu

KERNEL = """
    import torch, triton, triton.language as tl

    @triton.autotune([triton.Config({{"BLOCK": size}}) for size in (512, 1024)], key=["count"])
    @triton.jit
    def wave_kernel(source, target, count, BLOCK: tl.constexpr):
        places = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        x = tl.load(source + places, mask=places < count).to(tl.float32)
        y = tl.sin(x)
        for step in range({extra}):
            y += 0 * tl.sin(x + step)
        tl.store(target + places, y, mask=places < count)

    def wave(x):
        y = torch.empty_like(x)
        wave_kernel[lambda meta: (triton.cdiv(x.numel(), meta["BLOCK"]),)](x, y, x.numel())
        return y

    def double(x):
        return x + x.detach() * {detached} + x * (1 - {detached})
"""

SCRIPT = """
    import torch, triton, mylib

    sweep = triton.testing.Benchmark(
        x_names=["size"], x_vals=[1 << 22], line_arg="provider", line_vals=["triton", "torch"],
        line_names=["Triton", "Torch"], plot_name="wave", args={"dtype": torch.float16},
    )

    @triton.testing.perf_report(sweep)
    def bandwidth(size, provider, dtype):
        x = torch.randn(size, device="cuda", dtype=dtype)
        function = mylib.wave if provider == "triton" else torch.sin
        function(x)
        times = triton.testing.do_bench(lambda: function(x), quantiles=[0.5, 0.2, 0.8])
        return tuple(size / each for each in times)

    def in_a_graph():
        x = torch.randn(1 << 22, device="cuda").to(torch.float8_e4m3fn)
        triton.testing.do_bench_cudagraph(lambda: mylib.wave(x))

    def backward():
        x = torch.randn(1 << 20, device="cuda", requires_grad=True)
        y, dy = mylib.double(x), torch.randn_like(x)
        triton.testing.do_bench(lambda: y.backward(dy, retain_graph=True), grad_to_none=[x])

    if __name__ == "__main__":
        bandwidth.run(print_data=True, show_plots=True, save_path=".")
        in_a_graph()
        backward()
"""


def test_a_triton_script_runs_as_it_is(tmp_path):
    pytest.importorskip("matplotlib")
    repo = Repository(tmp_path)
    repo.commit({"mylib.py": KERNEL.format(extra=0, detached=0), "bench.py": SCRIPT})
    repo.write({"mylib.py": KERNEL.format(extra=100, detached=1)})

    run = repo.run(*LITTLE_EVIDENCE, "--band", "50%", "--explain", "1", "--", "python", "bench.py")

    print(run.out, run.err)
    rows = {
        name.replace(" size=4194304", "").replace(" dtype=float16", ""): row
        for name, row in run.by("case").items()
    }
    assert {name: (row["verdict"], row["outputs"]) for name, row in rows.items() if name != "backward"} == {
        "bandwidth provider=triton": ("slower", "match"),
        "bandwidth provider=torch": ("skipped", "unchecked"),
        "in_a_graph": ("slower", "match"),
    }
    assert rows["backward"]["outputs"] == "differ"
    assert list(rows["in_a_graph"]["metrics"]) == ["device_time"]
    assert "wave_kernel" in run.out
    assert repo.git("status", "--short", "--ignored") == "M mylib.py"
