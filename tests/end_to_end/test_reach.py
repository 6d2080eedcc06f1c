"""A row is spared only if the change cannot reach it."""

import json
import textwrap

import pytest

from support.workloads import WIDE_BAND

pytestmark = pytest.mark.usefixtures("with_sparing", "without_profiles")

# Rows are only told apart here, so their timing need not finish.
NO_TIMING = ("--budget", "1ms", *WIDE_BAND)
LIBRARY = """
import ctypes, functools, inspect, itertools, os, random, subprocess, sys
calls = itertools.count()
def same(x): return x
def changed(x): return x + {edit}
"""
WORKLOAD = """
import numpy
from library import *
{top}
def make_inputs(batch_size): return {inputs}
def run(x): return {run}
"""
LATE = "next(calls) > 10**9"


def workload(run="same(x)", top="", inputs="numpy.ones(4)"):
    return WORKLOAD.format(run=run, top=textwrap.dedent(top), inputs=inputs)


def timed_rows(repo, files, edits, *arguments, field="workload"):
    repo.commit(files)
    repo.write(edits)
    run = repo.run(*NO_TIMING, *(arguments or ("--runtimes", "python")))
    assert {row["status"] for row in run.rows} == {"measured"}, run.out
    return {row[field].removesuffix(".py") for row in run.rows if row["timed"]}


def assert_reaches(repo, reached, spared, files, edits):
    workloads = {f"{name}.py": text for name, text in {**reached, **spared}.items()}
    assert timed_rows(repo, {"library.py": LIBRARY.format(edit=0), **workloads, **files}, edits) == set(
        reached
    )


@pytest.mark.quick
def test_a_changed_function_reaches_the_rows_that_could_ever_run_it(repo):
    reached = {
        "direct": workload("changed(x)"),
        "at_import": workload(top="changed(0)"),
        "in_inputs": workload(inputs="changed(numpy.ones(4))"),
        "late": workload(f"changed(x) if {LATE} else x"),
        "late_by_module": workload(f"lib.changed(x) if {LATE} else x", "import library as lib"),
        "late_by_alias": workload(f"other(x) if {LATE} else x", "other = functools.partial(changed)"),
        "late_by_generated_code": workload(
            f"fractions.Fraction.call(x) if {LATE} else x",
            """
            import fractions
            exec("def call(x): return f(x)", space := dict(f=changed))
            fractions.Fraction.call = space["call"]
            """,
        ),
        "late_by_index": workload(f"ways[{LATE}](x)", "ways = [same, changed]"),
        "late_by_key": workload(
            "call(x)",
            f"""
            ways = dict(a=same, b=changed)
            def call(x):
                key = "b" if {LATE} else "a"
                return ways[key](x)
            """,
        ),
        "late_by_built_key": workload(
            "call(x)",
            f"""
            ways = dict(way0=same, way1=changed)
            def call(x):
                key = f"way{{int({LATE})}}"
                return ways[key](x)
            """,
        ),
        "late_by_loop": workload(
            f"[way(x) for way in ways.values() if {LATE}] or x", "ways = dict(a=changed)"
        ),
        "late_method": workload(
            "thing(x)",
            f"""
            class Base:
                def rarely(self, x): return changed(x)
            class Thing(Base):
                def __call__(self, x): return self.rarely(x) if {LATE} else x
            thing = Thing()
            """,
        ),
        "late_import": workload(
            f"later(x) if {LATE} else x", "def later(x):\n    import unused\n    return unused.call(x)"
        ),
        "in_some_processes": workload(
            "way(x)", "way = changed if random.SystemRandom().random() < 1e-9 else same"
        ),
        "in_a_thread": workload(
            top="import threading\nlater = threading.Timer(1e6, changed)\nlater.daemon = True\nlater.start()"
        ),
        "by_numpys_chance": workload("way(x)", "way = changed if numpy.random.rand() < 1e-9 else same"),
        "late_by_registry": workload(
            f"copy.copy(1j) if {LATE} else x", "import copy, copyreg\ncopyreg.pickle(complex, changed)"
        ),
        "cannot_be_followed": workload(
            "x if Odd else x",
            """
            class Touchy(type):
                def __getattr__(kind, name): raise RuntimeError(name)
            Odd = Touchy("Odd", (), {})()
            """,
        ),
        "in_a_fork": workload(top="if not os.fork(): os._exit(0)\nos.wait()"),
        "beside_a_child": workload(top="child = subprocess.Popen(['sleep', '1000'])"),
        "second_call": workload(
            "getattr(sys.modules['LIBRARY'.swapcase()], ('SAME', 'CHANGED')[next(calls) > 2].swapcase())(x)"
        ),
        "late_subclass": workload(
            f"Base.__subclasses__()[0]() if {LATE} else x",
            "class Base: pass\nclass Kind(Base):\n    def __init__(self): changed(0)",
        ),
        "late_context": workload(
            f"way.get()(x) if {LATE} else x",
            "import contextvars\nway = contextvars.ContextVar('')\nway.set(changed)",
        ),
        "late_by_patch": workload(
            f"statistics.median([1]) if {LATE} else x", "import statistics\nstatistics.sorted = changed"
        ),
        "late_by_handler": workload(
            f"logging.error('') if {LATE} else x",
            """
            import logging
            class Handler(logging.Handler):
                def emit(self, record): changed(0)
            logging.root.addHandler(Handler())
            """,
        ),
        "by_its_source": workload(top="size = len(inspect.getsource(changed))"),
        "by_its_file": workload(top="size = len(open('library.py').read())"),
        "in_a_child": workload(top="subprocess.run([sys.executable, '-c', 'import library'])"),
    }
    spared = {
        "named_in_another_package": workload(
            "x if getattr(string, 'note') else x", "import string\nstring.note = 'changed'"
        ),
        "other": workload(),
        "other_entry": workload("ways['a'](x)", "ways = dict(a=same, b=changed)"),
        "other_entry_beside_a_tensor": workload(
            "ways['a'](x)", "import torch\nways = dict(a=same, backward=changed)", "torch.ones(1)"
        ),
        "other_attribute": workload("getattr(lib, 'same')(x)", "import library as lib"),
        "seeded": workload(top="random.seed(0)\nways = [changed]"),
        "with_random_data": workload(top="data = numpy.random.rand(4)\nways = [changed]"),
        "with_a_child": workload(top="subprocess.run(['true'])"),
    }
    files = {"unused.py": "from library import changed as call"}
    assert_reaches(
        repo, reached, spared, files, {"library.py": "# A comment.\n" + LIBRARY.format(edit="0 * 1")}
    )


def test_a_changed_data_file_reaches_the_rows_that_could_read_it(repo):
    name = "'size' + chr(115) + chr(46) + 'txt'"
    reached = {
        "in_python": workload(top=f"open({name}).read()"),
        "in_c": workload(top=f"ctypes.CDLL(None).open(({name}).encode(), 0)"),
        "in_a_child": workload(top=f"subprocess.run(['cat', {name}])"),
        "late": workload(f"open('sizes.txt') if {LATE} else x"),
    }
    spared = {"other": workload(top="open('other.txt').read()")}
    assert_reaches(repo, reached, spared, {"sizes.txt": "1", "other.txt": "1"}, {"sizes.txt": "2"})


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("SIZE = 1", "SIZE = 2"),
        ("def unused(size=1): pass", "def unused(size=2): pass"),
        ("class Unused:\n    size = 1", "class Unused:\n    size = 2"),
        ("import gc", "import gc\ngc.disable()"),
        ("def unused(): pass", "@staticmethod\ndef unused(): pass"),
    ],
)
def test_any_other_edit_of_a_module_reaches_the_rows_that_import_it(repo, before, after):
    reached = {"importer": workload(top="import settings")}
    assert_reaches(repo, reached, {"other": workload()}, {"settings.py": before}, {"settings.py": after})


@pytest.mark.parametrize(
    "edits",
    [{"new.txt": ""}, {"notes.txt": None}, {"kernel.cu": "// 2"}, {".kernel-gate.yml": "device: cpu  # 2"}],
)
def test_a_change_that_could_work_unseen_reaches_every_row(repo, edits):
    files = {"notes.txt": "1", "kernel.cu": "// 1", ".kernel-gate.yml": "device: cpu"}
    assert_reaches(repo, {"any": workload()}, {}, files, edits)


def test_a_spared_row_passes_and_says_why_and_the_flag_times_it(repo, dashboard):
    repo.commit({"library.py": LIBRARY.format(edit=0), "w.py": workload(), "README.md": "1"})
    repo.write({"README.md": "2", "library.py": LIBRARY.format(edit=1)})
    report = repo.home / "report.md"
    run = repo.run("--runtimes", "python", "--strict", "--markdown", report)
    assert (run.status, run.headline) == (0, "Passed: 1 equivalent (1 not timed)")
    assert (run.row["timed"], run.row["metrics"], run.row["outputs"]) == (False, {}, "match")
    assert "cannot reach 1 row" in report.read_text()
    assert repo.gate("report", repo.home / "result.json").out == run.out
    assert dashboard.upload(run.result).status == 201

    timed = repo.run("--runtimes", "python", "--time-all", *NO_TIMING)
    assert (timed.row["timed"], list(timed.row["metrics"])) == (True, ["time"])


def test_cases_of_one_workload_are_told_apart_through_pytorchs_objects(repo):
    layers = """
        import torch
        class Twice(torch.autograd.Function):
            @staticmethod
            def forward(context, x): return 2 * x
            @staticmethod
            def backward(context, gradient): return 2 * gradient + {}
        class Plain(torch.nn.Module):
            def forward(self, x): return torch.nn.functional.gelu(x)
        class Custom(Plain):
            def forward(self, x): return Twice.apply(x)
        operators = torch.library.Library("mine", "DEF")
        operators.define("rare(Tensor x) -> Tensor")
        operators.impl("rare", Custom().forward, "CPU")
        class Operator(Plain):
            def forward(self, x): return torch.ops.mine.rare(x) if x[0] < 0 else x
    """
    text = """
        import layers, torch
        def make_inputs(batch_size, layer): return getattr(layers, layer)(), torch.ones(4)
        def run(layer, x): return layer(x)
    """
    cases = {name: {"layer": name} for name in ("Custom", "Operator", "Plain")}
    config = json.dumps({"workloads": [{"path": "w.py", "cases": cases}]})
    files = {"layers.py": layers.format(0), "w.py": text, ".kernel-gate.yml": config}
    assert timed_rows(repo, files, {"layers.py": layers.format(1)}, "--device", "cpu", field="case") == {
        "Custom",
        "Operator",
    }


def test_a_triton_kernel_reaches_the_device_functions_that_it_calls(repo):
    pytest.importorskip("triton")
    kernels = """
        import triton
        @triton.jit
        def helper(x): return x + {}
        @triton.autotune([triton.Config({{}})], key=[])
        @triton.jit
        def calling(x): helper(x)
        @triton.jit
        def plain(x): pass
    """
    reached, spared = (
        {name: workload(f"kernels.{kernel}[1](x) if {LATE} else x", "import kernels")}
        for name, kernel in (("calls", "calling"), ("does_not", "plain"))
    )
    assert_reaches(
        repo, reached, spared, {"kernels.py": kernels.format(0)}, {"kernels.py": kernels.format(1)}
    )


def test_a_test_is_reached_through_its_call_its_set_up_or_an_earlier_fixture(repo):
    tests = f"""
        import numpy, pytest
        from library import *
        X = numpy.ones(4)
        @functools.cache
        def made(): return changed(X)
        @pytest.fixture(scope="module")
        def shared(): return changed(X)
        def test_before(benchmark): benchmark(same, X)
        def test_that_fills_a_cache(): made()
        def test_after_a_plain_test(benchmark): benchmark(same, made())
        def test_call(benchmark): benchmark(changed, X)
        def test_late(benchmark): benchmark(lambda: changed(X) if {LATE} else X)
        def test_set_up(benchmark): benchmark(same, made())
        def test_cached_set_up(benchmark): benchmark(same, made())
        def test_between(benchmark): benchmark(same, X)
        def test_fixture(benchmark, shared): benchmark(same, shared)
        def test_shared_fixture(benchmark, shared): benchmark(same, shared)
    """
    files = {"library.py": LIBRARY.format(edit=0), "test_it.py": tests}
    timed = timed_rows(
        repo, files, {"library.py": LIBRARY.format(edit="0 * 1")}, "--", "pytest", field="case"
    )
    names = ("after_a_plain_test", "call", "late", "set_up", "cached_set_up", "fixture", "shared_fixture")
    assert timed == {f"test_{name}" for name in names}


@pytest.mark.parametrize("between", ["measure(lambda: made())", "made()"])
def test_what_the_change_has_made_reaches_a_scripts_later_rows(repo, between):
    script = f"""
        import numpy
        from library import *
        def measure(function): function()
        made = functools.cache(lambda: changed(numpy.ones(4)))
        for name in ("before", "after"):
            x = made() if name == "after" else numpy.ones(4)
            measure(functools.partial(same, x))
            if name == "before": {between}
    """
    files = {"library.py": LIBRARY.format(edit=0), "bench.py": script}
    edits = {"library.py": LIBRARY.format(edit="0 * 1")}
    timed = timed_rows(repo, files, edits, "--timers", "measure", "--", "python", "bench.py", field="case")
    assert {name.split()[0] for name in timed if "made" not in name} == {"name=after"}
