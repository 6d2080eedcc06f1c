"""Changes under which the two sides are not what they seem."""

import pytest

from support.workloads import FAST, SLOW, WIDE_BAND, calling, gate_changes, library, plain_workload

pytestmark = pytest.mark.usefixtures("without_profiles", "without_pytorch")

CONFIG = ".kernel-gate.yml"
USING = calling("from lib import kernel")


def outcomes(run):
    return {row["workload"]: (row["verdict"], row["outcome"]) for row in run.rows}


def claims(row):
    return [gap["claim"] for gap in row["gaps"]]


def test_an_edit_to_the_workload_hides_no_slowdown_of_its_library(repo):
    def repeating(times):
        return USING.replace("    kernel()", f"    for _ in range({times}): kernel()")

    repo.commit({"lib.py": library(FAST)})
    changes = {
        "shape.py": (USING, USING.replace("64", "65")),
        "less_work.py": (repeating(5), repeating(1)),
        "signature.py": (
            USING,
            USING.replace("'float32')", "'float32'), numpy.ones(1)").replace("run(x)", "run(x, y)"),
        ),
        "lib.py": (library(FAST), library(SLOW)),
    }
    run = gate_changes(repo, changes)
    assert outcomes(run) == dict.fromkeys(("shape.py", "less_work.py", "signature.py"), ("slower", "fail"))


def test_an_edit_to_the_inputs_is_measured_where_it_can_be_and_needs_the_label_where_not(repo):
    base = plain_workload()
    other_shape = base.replace("64", "128")
    ragged = plain_workload("return 1", inputs="numpy.ones(numpy.random.default_rng().integers(10**6))")
    changes = {
        "harmless.py": (base, other_shape),
        "slower.py": (base, plain_workload(cost=SLOW).replace("64", "128")),
        "signature.py": (base, plain_workload(inputs="numpy.ones(3), numpy.ones(3)", arguments="x, y")),
        "ragged.py": (ragged, ragged),
    }
    run = gate_changes(repo, changes, "--enforce-base")
    assert outcomes(run) == {
        "harmless.py": ("equivalent", "pass"),
        "slower.py": ("slower", "fail"),
        "signature.py": ("incomparable", "fail"),
        "ragged.py": ("incomparable", "warn"),
    }
    assert "float32[1, 64] at base and float64[3] at head" in run.by("workload")["signature.py"]["message"]
    assert repo.run("--filter", "signature").row["outcome"] == "warn"

    repo.write({CONFIG: "harness: head"})
    run = repo.run(*WIDE_BAND, "--filter", "signature")
    assert run.row["verdict"] == "equivalent"
    assert "`signature.py` was edited; both sides ran head's copy." in run.out


def test_a_harmless_edit_beside_one_to_the_library_passes_unless_no_version_fits_both(repo):
    renamed = USING.replace("from lib import kernel", "from lib import renamed as kernel")
    changes = {"w.py": (USING, USING + "# A comment."), "lib.py": (library(FAST), library(FAST) + "#")}
    assert outcomes(gate_changes(repo, changes)) == {"w.py": ("equivalent", "pass")}
    repo.write({"w.py": renamed, "lib.py": library(FAST).replace("kernel", "renamed")})
    row = repo.run(*WIDE_BAND).row
    assert (row["verdict"], row["outcome"], claims(row)) == ("equivalent", "warn", ["same_work"])


@pytest.mark.parametrize(
    "setting",
    [
        "build: sh make.sh",
        "build: test -e make.sh || rm lib.py",
        "base_python: /no/python",
        "shared_modules: lib",
    ],
)
def test_new_set_up_does_not_keep_base_from_being_measured(repo, setting):
    repo.commit({"w.py": USING, "lib.py": library(FAST), CONFIG: "band: 40%"})
    repo.write({"lib.py": library(SLOW), CONFIG: f"band: 40%\n{setting}", "make.sh": "true"})
    assert outcomes(repo.run("--enforce-base")) == {"w.py": ("slower", "fail")}


def test_set_up_that_breaks_base_all_the_same_needs_the_label(repo):
    repo.commit({"w.py": USING, "fast/lib.py": library(FAST), CONFIG: "python_path: fast"})
    repo.write({"slow/lib.py": library(SLOW), CONFIG: "python_path: slow"})
    row = repo.run("--enforce-base").row
    assert (row["status"], row["outcome"], claims(row)) == ("broken_at_base", "fail", ["fair_judge"])


def test_what_both_sides_share_is_no_clean_pass_if_the_change_could_alter_it(repo):
    reading = plain_workload(top="import ctypes\nassert ctypes.CDLL(None).open(b'made.bin', 0) > 0")
    project = '[project]\nversion = "1"\ndependencies = ["numpy==1"]\n'
    repo.commit(
        {"w.py": reading, ".gitignore": "*.bin", "made.in": "1", "pyproject.toml": project, "made.bin": "1"}
    )

    def after(files):
        repo.git("checkout", "--quiet", ".")
        repo.write(files)
        row = repo.run(*WIDE_BAND).row
        return row["outcome"], row["message"]

    assert after({"w.py": reading + "#", "README.md": ""})[0] == "pass"
    outcome, message = after({"made.in": "3"})
    assert outcome == "warn" and "If `made.in` goes into it" in message
    repo.commit({CONFIG: "shared_files: '*.bin'"})
    assert after({"pyproject.toml": project.replace('"1"', '"2"')})[0] == "pass"
    outcome, message = after({"pyproject.toml": project.replace("==1", "==2")})
    assert outcome == "warn" and "dependencies in `pyproject.toml`" in message
    assert "base's packages could not be installed" in message


def test_a_head_that_leaves_no_memory_for_base_is_broken(repo):
    # Locks stand in for memory: there are two parts, and head takes both.
    def taking(parts):
        top = f"""
import fcntl
held = []
for name in "ab":
    file = open({str(repo.home)!r} + "/" + name, "w")
    try:
        if len(held) < {parts}:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            held.append(file)
    except OSError:
        pass
if len(held) < {parts}:
    raise MemoryError
"""
        return plain_workload(top=top)

    run = gate_changes(repo, {"w.py": (taking(1), taking(2))})
    assert (run.status, run.row["status"]) == (1, "broken_at_head")
    assert "where a second copy of base fits" in run.row["message"]


@pytest.mark.parametrize("kind", ["module", "library"])
def test_an_executable_must_run_its_own_code_too(repo, kind):
    repo.flags_of_run[:] = ["--runtimes", "command", "--workload", "bench.py"]
    scripts = {
        "module": f"import sys; sys.path.insert(0, {str(repo.root)!r}); import lib",
        "library": f"import ctypes; ctypes.CDLL({str(repo.root / 'native.so')!r})",
    }
    repo.commit(
        {"bench.py": scripts[kind], "lib.py": "", "lib.c": "int one;", ".gitignore": "*.so\n__pycache__"}
    )
    repo.call("cc", "-shared", "-o", "native.so", "lib.c")
    run = repo.run()
    assert run.status == 2 and "in your working tree" in run.err
