"""Users' own benchmarks, run as they are."""

import json
import textwrap

import pytest
import yaml

# Wide, so that only the planted slowdowns, of ten times and more, are seen.
BAND = ("--band", "100%", "--explain", "0")

LIBRARY = """
    import torch

    def smooth(x):
        for _ in range({smooth}):
            y = torch.sin(x)
        return y{offset}

    def sharpen(x):
        return torch.cos(x)
"""

# Triton's own would need a GPU to time with. The sweep's machinery is as in its releases.
TRITON = {
    "triton/__init__.py": "from . import testing\n",
    "triton/testing.py": """
        def do_bench(fn, warmup=25, rep=100, grad_to_none=None, quantiles=None, return_mode="mean"):
            fn()
            return "the real timer"

        def do_bench_cudagraph(fn, rep=20, grad_to_none=None, quantiles=None, return_mode="mean"):
            raise NotImplementedError

        class Mark:
            def __init__(self, fn, sizes, providers):
                self.fn, self.sizes, self.providers = fn, sizes, providers

            def run(self):
                return [self.fn(size=size, provider=name) for size in self.sizes for name in self.providers]

        def perf_report(sizes, providers):
            return lambda fn: Mark(fn, sizes, providers)
    """,
    "triton/runtime/__init__.py": "from . import jit\n",
    "triton/runtime/jit.py": "class KernelInterface:\n    pass\n",
    "triton/runtime/autotuner.py": """
        class Autotuner:
            pass

        def choose(kernel):
            from triton.testing import do_bench

            return do_bench(kernel)
    """,
}


def library(smooth=1, offset=""):
    return {"mylib.py": LIBRARY.format(smooth=smooth, offset=offset)}


def script(body, name="benchmarks/bench.py"):
    return {
        name: "import torch, triton, mylib\nfrom triton.testing import do_bench\n" + textwrap.dedent(body)
    }


@pytest.fixture
def with_triton(repo):
    for name, text in TRITON.items():
        (repo.home / "site" / name).parent.mkdir(parents=True, exist_ok=True)
        (repo.home / "site" / name).write_text(textwrap.dedent(text))
    repo.environment["PYTHONPATH"] = str(repo.home / "site")


SWEEP = script("""
    import argparse, pathlib, sys
    from triton.runtime.autotuner import choose
    from sizes import SIZES

    @triton.testing.perf_report(SIZES, ["mine", "torch"])
    def bandwidth(size, provider):
        x = torch.randn(size)
        assert choose(lambda: None) == "the real timer"
        function = mylib.smooth if provider == "mine" else torch.sin
        median, low, high = do_bench(lambda: function(x), quantiles=[0.5, 0.2, 0.8])
        return size / median

    if __name__ == "__main__":
        parser = argparse.ArgumentParser()
        parser.add_argument("--save", required=True)
        pathlib.Path("plots").mkdir()
        figures = str(bandwidth.run())
        pathlib.Path(parser.parse_args().save).write_text(figures)
        pathlib.Path(__file__).with_suffix(".csv").write_text(figures)
        sys.exit(0)
""") | {"benchmarks/sizes.py": "SIZES = [4000, 8000]\n"}


@pytest.mark.quick
@pytest.mark.usefixtures("with_triton")
def test_a_sweep_becomes_rows_and_leaves_the_checkout_alone(repo):
    repo.commit(library() | SWEEP | {".gitignore": "*.csv"})
    repo.write(library(smooth=30) | {"benchmarks/bench.csv": "mine", "unused.py": ""})

    run = repo.run(*BAND[:2], "--", "python", "bench.py", "--save", repo.root / "out.txt", cwd="benchmarks")

    assert run.status == 1, run.err
    assert run.verdicts("case") == {
        "bandwidth size=4000 provider=mine": "slower",
        "bandwidth size=4000 provider=torch": "skipped",
        "bandwidth size=8000 provider=mine": "slower",
        "bandwidth size=8000 provider=torch": "skipped",
    }
    assert run.rows[0]["key"] == "benchmarks/bench.py[bandwidth size=4000 provider=mine] script threads=1 cpu"
    assert run.rows[0]["outputs"] == "match"
    assert "mylib.py:6" in run.out and "bench.csv" not in run.out
    assert repo.git("status", "--short").splitlines() == ["M mylib.py", "?? unused.py"]
    assert (repo.root / "benchmarks/bench.csv").read_text() == "mine"


@pytest.mark.usefixtures("with_triton")
def test_a_row_named_after_a_baseline_is_measured_if_it_uses_the_library(repo):
    sweep = """
        x = torch.randn(4000, requires_grad=True)
        do_bench(lambda: x + 1)
        model, activation = mylib.MODEL, mylib.ACTIVATION
        for backend in ["torch"]:
            do_bench(lambda: model(x))
            do_bench(lambda: activation(x))
            y = mylib.smooth(x)
            do_bench(lambda: y.sum())
            layer = torch.nn.GELU()
            do_bench(lambda: layer(x))
    """
    made = "\n    MODEL = torch.nn.Sequential(torch.nn.GELU())\n    ACTIVATION = torch.{}\n"
    repo.commit({"mylib.py": library()["mylib.py"] + made.format("abs")} | script(sweep))
    repo.write({"mylib.py": library()["mylib.py"] + made.format("absolute")})

    run = repo.run(*BAND, "--budget", "1ms", "--", "python", "benchmarks/bench.py")

    assert [name for name, verdict in run.verdicts("case").items() if verdict == "skipped"] == [
        "backend=torch layer(x)"
    ]
    assert len(run.rows) == 5


@pytest.mark.usefixtures("with_triton")
def test_outputs_and_gradients_are_checked_on_inputs_that_the_script_did_not_seed(repo):
    kernel = """
        import torch

        class Scale(torch.autograd.Function):
            @staticmethod
            def forward(context, x, weight):
                context.save_for_backward(x, weight)
                return x * weight

            @staticmethod
            def backward(context, gradient):
                x, weight = context.saved_tensors
                return gradient * weight, (gradient * x).sum(0) * {weight}
    """
    sweep = """
        for mode in ["forward", "backward", "full"]:
            x = torch.randn(8, 64, requires_grad=True)
            weight, bias = (torch.ones(64, requires_grad=True) for _ in range(2))
            forward = lambda: mylib.Scale.apply(x, weight) + bias
            y, dy = forward(), torch.randn(8, 64)
            expected = y.detach().clone()
            timed = {"forward": forward, "backward": lambda: y.backward(dy, retain_graph=True)}
            do_bench(timed.get(mode, lambda: forward().backward(dy)), grad_to_none=[x])
            assert torch.equal(forward(), expected)
    """
    repo.commit({"mylib.py": kernel.format(weight=1)} | script(sweep))
    repo.write({"mylib.py": kernel.format(weight=2)})

    run = repo.run(*BAND, "--budget", "1ms", "--", "python", "benchmarks/bench.py")

    assert {name: row["outputs"] for name, row in run.by("case").items()} == {
        "mode=forward": "match",
        "mode=backward": "differ",
        "mode=full": "differ",
    }


def test_torchs_timer_and_a_librarys_own(repo):
    files = {
        "benchmarks/common.py": """
            import time

            def clock(label, function, *arguments, repeats=3):
                start = time.perf_counter()
                for _ in range(repeats):
                    function(*arguments)
                return {"label": label, "seconds": time.perf_counter() - start}
        """,
        "benchmarks/bench.py": """
            import torch, mylib
            from torch.utils import benchmark
            from benchmarks.common import clock

            class Harness:
                def measure(self, function):
                    return function(), 1.5

            x = torch.randn(4000)
            statement, setup = "with torch.no_grad(): y = smooth(x)", "from mylib import smooth"
            timer = benchmark.Timer(statement, setup, globals={"x": x}, description="timer")
            benchmark.Compare([timer.blocked_autorange()]).print()
            for name in ("smooth", "sharpen"):
                assert clock(name, getattr(mylib, name), x)["seconds"] > 0
            for size in (3000, 4000):
                result, seconds = Harness().measure(lambda: mylib.smooth(x[:size]))
                assert len(result) == size
        """,
        ".kernel-gate.yml": """
            timers: [benchmarks/common.py:clock, Harness.measure, mistyped]
            workloads: [python -m benchmarks.bench]
        """,
    }
    repo.commit(library() | files)
    repo.write(library(smooth=30))

    run = repo.run(*BAND)

    assert run.verdicts("case") == {
        "timer": "slower",
        "name=smooth": "slower",
        "name=sharpen": "equivalent",
        "size=3000": "slower",
        "size=4000": "slower",
    }
    assert [note for note in run.result["notes"] if "gave no row" in note] == [
        "The timer `mistyped` gave no row in this run. If it should have, check its name."
    ]
    assert {row["outputs"] for row in run.rows} == {"match"}


TESTS = {
    "pytest.ini": "[pytest]\naddopts = -n 2 -x\n",
    "benchmarks/conftest.py": """
        import pytest, torch

        @pytest.fixture
        def image(size):
            return torch.randn(size)
    """,
    "benchmarks/test_filters.py": """
        import pytest, torch, mylib

        @pytest.mark.parametrize("size", [4000, 8000])
        def test_smooth(benchmark, image):
            assert benchmark(mylib.smooth, x=image).shape == image.shape
            assert benchmark.stats.stats.mean > 0

        class TestSharpen:
            def test_fresh(self, benchmark):
                def sharpen(images):
                    return mylib.sharpen(images.pop())

                benchmark.pedantic(sharpen, setup=lambda: (([torch.randn(4000)],), {}), rounds=5)

        def test_no_benchmark():
            pass

        def test_not_chosen(benchmark):
            raise AssertionError
    """,
}


@pytest.mark.quick
def test_pytest_benchmarks_become_rows(repo):
    repo.commit(library() | TESTS)
    repo.write(library(smooth=30))

    run = repo.run(*BAND, "--", "pytest", "benchmarks", "-k", "not chosen")

    assert run.verdicts("case") == {
        "test_smooth[4000]": "slower",
        "test_smooth[8000]": "slower",
        "TestSharpen::test_fresh": "equivalent",
    }
    assert {(row["workload"], row["outputs"]) for row in run.rows} == {
        ("benchmarks/test_filters.py", "match")
    }
    assert repo.git("status", "--short", "--ignored") == "M mylib.py"


def test_a_test_that_fails_at_head_is_broken_and_a_new_file_runs_against_base(repo):
    repo.commit(library() | TESTS)
    new_file = "import torch, mylib\ndef test_new(benchmark):\n    benchmark(mylib.sharpen, torch.ones(9))\n"
    repo.write(library(offset="[:1]") | {"benchmarks/test_new.py": new_file})

    run = repo.run(*BAND, "--command", "pytest -k '4000 or new'")

    assert run.verdicts("case") == {"test_smooth[4000]": "broken", "test_new": "equivalent"}
    assert "benchmarks/test_filters.py" in run.rows[0]["log"] and "_pytest" not in run.rows[0]["log"]
    assert run.status == 1


@pytest.mark.slow
def test_filters_overrides_shards_and_bisect_know_the_rows_by_name(repo):
    config = """
        workloads:
          - command: pytest benchmarks -k "not chosen"
            band: 100%
            overrides:
              - when: {case: TestSharpen}
                band: 200%
    """
    good = repo.commit(library() | TESTS | {".kernel-gate.yml": config})

    assert "A key looks like 'benchmarks/test_filters.py[" in repo.run("--filter", "none").err
    for shard in ("1/2", "2/2"):
        repo.run("--shard", shard)
        (repo.home / "result.json").rename(repo.home / f"{shard[0]}.json")
    assert (
        repo.gate("merge", repo.home / "1.json", repo.home / "2.json", "--json", repo.home / "all").status
        == 0
    )
    merged = json.loads((repo.home / "all").read_text())["results"]
    assert [row["metrics"]["time"]["thresholds"]["band"] for row in merged] == [2, 1, 1]

    slow = repo.commit(library(smooth=30))
    found = repo.bisect(
        *repo.flags_of_run, "--explain", "0", "--filter", "8000", good, repo.commit({"notes.md": "later"})
    )
    assert f"The first slow commit is {slow[:7]}" in found.out, found.out + found.err


@pytest.mark.usefixtures("with_triton")
def test_an_edited_sweep_cannot_hide_a_slower_library(repo):
    sweep = """
        for size in {sizes}:
            x = torch.randn(size)
            do_bench(lambda: mylib.smooth(x))
            do_bench(lambda: mylib.sharpen(x))
    """
    repo.commit(library() | script(sweep.format(sizes=[4000, 5000, 8000])))
    repo.write(library(smooth=30) | script(sweep.format(sizes=[8000, 5000, 10])))

    run = repo.run(*BAND, "--filter", "smooth", "--", "python", "benchmarks/bench.py")

    assert run.verdicts("case") == {
        "size=8000 mylib.smooth(x)": "slower",
        "size=5000 mylib.smooth(x)": "slower",
        "size=10 mylib.smooth(x)": "new",
        "size=4000 mylib.smooth(x)": "slower",
    }


@pytest.mark.usefixtures("with_triton")
def test_failures_of_a_script(repo):
    sweep = """
        x = torch.ones(4000)
        try:
            do_bench(lambda: x.missing())
        except AttributeError:
            pass
        do_bench(lambda: mylib.sharpen(x))
        mylib.smooth(x)
        do_bench(lambda: x + 1)
    """
    repo.commit(
        library() | script(sweep) | script("print(1)", "idle.py") | script("torch.ones(1).cuda()", "gpu.py")
    )
    repo.write(library(offset=".missing()"))

    run = repo.run(*BAND, "--", "python", "benchmarks/bench.py")
    assert run.status == 1
    assert run.verdicts("case") == {
        "x.missing()": "skipped",
        "mylib.sharpen(x)": "equivalent",
        None: "broken",
    }

    idle = repo.run("--", "python", "idle.py")
    assert idle.status == 2
    assert all(name in idle.err for name in ("do_bench", "Timer", "pytest-benchmark", "--timers"))

    without_gpu = repo.run("--", "python", "gpu.py")
    assert (without_gpu.status, without_gpu.row["verdict"]) == (0, "skipped")


def test_init_finds_the_benchmarks(repo):
    clock = "import time\ndef clock(fn):\n    start = time.perf_counter()\n    fn()\n    return start\n"
    files = {
        "perf/timing.py": clock,
        "perf/my filters.py": "from timing import clock\nclock(lambda: 1)\n",
        "perf/plot.py": "print('no timer')\n",
        "mylib/tuner.py": "def choose(kernel):\n    return do_bench(kernel)\n",
    }
    repo.commit(TESTS | SWEEP | files)

    assert repo.gate("init").status == 0

    assert yaml.safe_load((repo.root / ".kernel-gate.yml").read_text())["workloads"] == [
        {"command": "pytest benchmarks --benchmark-only"},
        {"command": "python benchmarks/bench.py", "device": "cuda"},
        {"command": "python 'perf/my filters.py'", "timers": ["perf/timing.py:clock"]},
    ]
    repo.write({"benchmarks/test_filters.py": "def test_one(benchmark):\n    benchmark(int)\n"})
    assert "my filters.py[1]" in repo.run("--filter", "filters.py[1]", "--budget", "1ms").row["key"]


@pytest.mark.slow
def test_a_process_does_not_keep_the_memory_of_the_rows_that_it_has_served(repo):
    script = """
        import numpy, resource
        def measure(function): function()
        def peak(): return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
        start = peak()
        for row in range(16):
            x = numpy.ones(3 << 20)
            assert peak() - start < 250
            measure(lambda: x[:10].sum())
    """
    repo.commit({"bench.py": script, ".kernel-gate.yml": "outputs: ignore"})
    run = repo.run(*BAND, "--timers", "measure", "--", "python", "bench.py")
    assert [row["verdict"] for row in run.rows] == ["equivalent"] * 16
