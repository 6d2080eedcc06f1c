"""A file's imports are paid for once, but never at the price of a fresh process's luck."""

import collections
import json
import textwrap

import pytest

from support.workloads import SLOW, WIDE_BAND, calling, library, plain_workload

pytestmark = pytest.mark.usefixtures("without_profiles")

PAIRS = 8
# On each side: the scout, the primed server, and the pair on all cores.
ONCE = 2 * 3
# For pytest's collection, and for more pairs on all cores if the first was noisy.
SPARE = 2 * 2


class Imports:
    """Modules that note each time that they are executed."""

    def __init__(self, repo):
        self.repo, self.log = repo, repo.home / "imports"
        self.site = repo.make_environment(repo.home / "environment")
        self.python = repo.home / "environment/bin/python"

    def noting(self, name, more=""):
        return f"with open({str(self.log)!r}, 'a') as log: log.write('{name} ')\n{textwrap.dedent(more)}\n"

    def slow(self, name, more=""):
        return self.noting(name, "import time; time.sleep(0.15)\n" + textwrap.dedent(more))

    def count(self, files, *command):
        self.repo.commit(files)
        self.repo.write({"README.md": ""})
        self.repo.flags_of_run[1] = str(PAIRS)
        flags = ("--python", self.python, *WIDE_BAND)
        run = self.repo.run(*flags, *(command or ("--runtimes", "python")))
        assert {row["verdict"] for row in run.rows} == {"equivalent"}, run.out
        counts = collections.Counter(self.log.read_text().split())
        return {name: ONCE if ONCE <= count <= ONCE + SPARE else count for name, count in counts.items()}


@pytest.fixture
def imports(repo):
    return Imports(repo)


@pytest.mark.quick
def test_own_and_late_imports_are_made_once(imports):
    (imports.site / "late.py").write_text(imports.slow("late"))
    (imports.site / "drawing.py").write_text("import random; name = random.random()")
    text = plain_workload(top="import drawing, own", inputs="__import__('late') and numpy.ones(4)")
    assert imports.count({"w.py": text, "own.py": imports.slow("own")}) == {"own": ONCE, "late": ONCE}


def test_a_pause_may_lie_within_another_package_and_the_report_says_why_it_is_early(imports):
    (imports.site / "early.py").write_text(imports.slow("early"))
    (imports.site / "late.py").write_text(imports.slow("late"))
    (imports.site / "package.py").write_text("import early\nfile = open(__file__)\nimport late")
    assert imports.count({"w.py": plain_workload(top="import package")}) == {"early": ONCE, "late": ONCE}

    imports.repo.commit(
        {"w.py": plain_workload(top="import package, own"), "own.py": "import time; time.sleep(1)"}
    )
    run = imports.repo.run("--python", imports.python, "--runtimes", "python", "--budget", "1ms")
    assert (
        "repeats slow imports of `w.py`, because code near `late` keeps a file open" in run.result["notes"][0]
    )


def test_a_suites_imports_are_made_once(imports):
    script = f"import own\n{library(0.3)}\ndef measure(function): function()\nmeasure(kernel)"
    tests = f"import other\n{library(0.3)}\ndef test_it(benchmark): benchmark(kernel)"
    config = {
        "timers": "measure",
        "workloads": [{"command": "python b.py"}, {"command": "pytest test_it.py"}],
    }
    files = {"b.py": script, "test_it.py": tests, ".kernel-gate.yml": json.dumps(config)}
    modules = {f"{name}.py": imports.slow(name) for name in ("own", "other")}
    assert imports.count({**files, **modules}, "--device", "cpu") == {"own": ONCE, "other": ONCE}


def test_the_pause_comes_before_anything_that_a_fork_would_lose_or_share(imports):
    unsafe = {
        "thread": "import threading; threading.Thread(target=time.sleep, args=[1e6], daemon=True).start()",
        "child": "import subprocess; child = subprocess.Popen(['sleep', '1000'])",
        "file": "file = open(__file__)",
        "memory": "import mmap; shared = mmap.mmap(-1, 4096); shared[0] = 1",
        "alarm": "import signal; signal.alarm(1000)",
        "entropy": "import random; luck = random.SystemRandom().random()",
        "generator": "import numpy; luck = numpy.random.rand()",
        "clock": "luck = time.perf_counter_ns() % 5",
        "process": "import os; luck = os.getpid()",
    }
    files = {}
    for name, code in unsafe.items():
        files[f"w_{name}.py"] = plain_workload(top=f"import before_{name}, with_{name}")
        files[f"before_{name}.py"] = imports.slow(f"before_{name}")
        # The note comes last, since a pause may rightly lie within one of the imports before the code.
        files[f"with_{name}.py"] = f"import time\n{code}\n{imports.noting(name)}"
    counts = imports.count(files)
    assert {name: counts[f"before_{name}"] for name in unsafe} == dict.fromkeys(unsafe, ONCE)
    assert {name: counts[name] for name in unsafe if counts[name] < 2 * PAIRS} == {}


def test_a_late_import_stays_behind_the_variable_that_it_reads(imports):
    (imports.site / "late.py").write_text(imports.slow("late", "import os; MODE = os.environ.get('MODE')"))
    top = "import own\nnumpy.random.rand()\nos.environ['MODE'] = 'set'\nimport late"
    counts = imports.count(
        {"w.py": plain_workload("assert late.MODE", top=top), "own.py": imports.slow("own")}
    )
    assert (counts["own"], counts["late"] >= 2 * PAIRS) == (ONCE, True)


def test_a_late_import_stays_behind_the_patch_that_it_takes_over(imports):
    (imports.site / "late.py").write_text(imports.slow("late", "from math import sqrt"))
    patching = "import math\n{}\ndef patch(): math.sqrt = lambda x: kernel()"
    text = plain_workload(
        "sqrt(4)", top="import own", inputs="own.patch() or __import__('late').sqrt", arguments="sqrt", cost=0
    )
    imports.repo.commit({"w.py": text, "own.py": imports.slow("own", patching.format(library(0.3)))})
    imports.repo.write({"own.py": imports.slow("own", patching.format(library(SLOW)))})
    run = imports.repo.run("--python", imports.python, "--runtimes", "python", *WIDE_BAND)
    assert run.row["verdict"] == "slower"
    assert run.row["metrics"]["time"]["head"] == pytest.approx(SLOW / 1000, rel=0.3)


def test_a_library_that_refuses_to_be_forked_gets_plain_workers(imports):
    own = imports.slow(
        "own", "import os\nforks = []\nos.register_at_fork(after_in_child=lambda: forks.append(1))"
    )
    text = plain_workload("assert not own.forks\nreturn x", top="import own")
    assert imports.count({"w.py": text, "own.py": own})["own"] >= 2 * PAIRS


def test_a_slowdown_behind_a_primed_server_is_found_in_the_sandbox_too(repo):
    slow_import = "import time; time.sleep(0.15)\n"
    repo.commit({"w.py": calling("from own import kernel"), "own.py": slow_import + library(0.3)})
    repo.write({"own.py": slow_import + library(SLOW)})
    for flags in ((), ("--sandbox",)):
        run = repo.run("--runtimes", "python", *WIDE_BAND, *flags)
        assert (run.status, run.row["verdict"]) == (1, "slower")


def test_a_module_is_compiled_once_without_pythons_own_cache(repo):
    log = repo.home / "compiled"
    watch = f"""
        def note(event, arguments):
            if event == "compile" and str(arguments[1]).endswith("own.py"):
                open({str(log)!r}, "a").write("once ")
        sys.addaudithook(note)
        import own
        assert own.here.__code__.co_filename == own.__file__
    """
    repo.commit({"w.py": plain_workload(top=watch), "own.py": "def here(): pass"})
    repo.environment["PYTHONDONTWRITEBYTECODE"] = "1"
    counts = []
    for _ in range(2):
        assert repo.run("--runtimes", "python", *WIDE_BAND).row["verdict"] == "equivalent"
        counts.append(len(log.read_text().split()))
    assert counts in ([1, 1], [2, 2])  # The two scouts may race.
