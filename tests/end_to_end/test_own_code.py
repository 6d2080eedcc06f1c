"""If base ran head's code, a regression would read as equivalent. Each test plants one."""

import pytest

from support.workloads import FAST, SLOW, WIDE_BAND, calling, library, plain_workload

pytestmark = pytest.mark.usefixtures("without_pytorch")

PROJECT_FILE = """
    [build-system]
    requires = ["setuptools"]
    build-backend = "setuptools.build_meta"
    [project]
    name = "my-kernels"
    version = "1"
    [tool.setuptools]
    packages = ["mine"]
    package-dir = {{mine = "{}"}}
"""
IGNORED = ".venv/\nbuild/\n*.egg-info/\n*.so\n__pycache__/\n"
WORKLOAD = calling("from mine.lib import kernel")


def pip_install(repo, *arguments):
    """Into a .venv in the repository, which the gate then finds by itself."""
    site = repo.make_environment(repo.root / ".venv")
    repo.call(
        repo.root / ".venv/bin/python",
        "-m",
        "pip",
        "install",
        "--use-pep517",
        "--no-build-isolation",
        *arguments,
    )
    return site


def plant_regression(repo, package):
    repo.commit(
        {
            ".gitignore": IGNORED,
            "pyproject.toml": PROJECT_FILE.format(package),
            f"{package}/__init__.py": "",
            f"{package}/lib.py": library(FAST),
            "bench/w.py": WORKLOAD,
        }
    )
    repo.write({f"{package}/lib.py": library(SLOW)})


def test_siblings_packages_and_relative_imports_need_no_install(repo):
    libraries = ("bench/sibling.py", "flat/lib.py", "src/nested/lib.py", "pkg/lib.py", "extra/place/far.py")
    workloads = {
        "bench/a.py": calling("from sibling import kernel"),
        "bench/b.py": calling("from flat.lib import kernel"),
        "bench/c.py": calling("from nested.lib import kernel"),
        "pkg/bench/d.py": calling("from ..lib import kernel"),
        "bench/e.py": calling("from far import kernel"),
        "bench/f.py": calling(f"sys.path.insert(0, {str(repo.root / 'flat')!r})\nfrom lib import kernel"),
    }
    repo.environment["PYTHONPATH"] = "extra/place"
    repo.commit(
        {
            **workloads,
            **dict.fromkeys(libraries, library(FAST)),
            "pkg/__init__.py": "",
            "pkg/bench/__init__.py": "",
        }
    )
    repo.write(dict.fromkeys(libraries, library(SLOW)))
    assert repo.run(*WIDE_BAND).verdicts() == dict.fromkeys(workloads, "slower")


@pytest.mark.parametrize(
    ("package", "install"),
    [("mine", "-e ."), ("src/mine", "."), ("libs/python/mine", "."), ("libs/renamed", "-e .")],
)
def test_head_installed_with_pip_does_not_leak_into_base(repo, package, install):
    plant_regression(repo, package)
    pip_install(repo, *install.split())
    assert repo.run(*WIDE_BAND).row["verdict"] == "slower"


def test_an_installed_copy_that_cannot_be_traced_is_refused_until_there_is_a_build(repo):
    plant_regression(repo, "libs/renamed")
    site = pip_install(repo, ".")
    run = repo.run()
    assert (run.status, run.result) == (2, None)
    assert "a copy installed from this repository" in run.err

    repo.write({".kernel-gate.yml": "build: pip install --no-build-isolation ."})
    assert repo.run(*WIDE_BAND).row["verdict"] == "slower"
    assert (site / "mine/lib.py").read_text() == library(SLOW)


def test_a_copy_made_by_hand_is_refused_until_python_path_names_the_source(repo):
    plant_regression(repo, "libs/python/mine")
    site = repo.make_environment(repo.root / ".venv")
    repo.call("cp", "-r", "libs/python/mine", site)
    run = repo.run()
    assert run.status == 2
    assert "a copy of libs/python/mine/lib.py" in run.err

    repo.write({".kernel-gate.yml": "python_path: libs/python"})
    assert repo.run(*WIDE_BAND).row["verdict"] == "slower"


def test_a_module_that_base_lacks_is_not_taken_from_head(repo):
    plant_regression(repo, "libs/renamed")
    pip_install(repo, "-e", ".")
    repo.write(
        {"libs/renamed/fresh.py": library(FAST), "bench/new.py": calling("from mine.fresh import kernel")}
    )
    assert repo.run("--filter", "new.py").row["verdict"] == "new"


def test_reading_the_working_tree_by_absolute_path_is_refused(repo):
    repo.commit(
        {"w.py": calling(f"exec(open({str(repo.root / 'lib.py')!r}).read())"), "lib.py": library(FAST)}
    )
    repo.write({"lib.py": library(SLOW)})
    run = repo.run()
    assert run.status == 2
    assert "lib.py, in your working tree" in run.err


def test_an_ignored_module_is_refused_unless_it_is_declared_shared(repo):
    repo.commit(
        {
            "w.py": plain_workload(top="import _version, generated"),
            ".gitignore": "generated.py\n_version.py\n",
        }
    )
    repo.write({"generated.py": "", "_version.py": ""})
    run = repo.run()
    assert run.status == 2
    assert "generated.py, which git ignores" in run.err

    repo.write({".kernel-gate.yml": "shared_modules: [generated]"})
    assert repo.run("--budget", "1ms").row["status"] == "measured"


EXTENSION = """
    #include <Python.h>
    #include <time.h>

    static double now() {{
      timespec time;
      clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
      return time.tv_sec * 1e3 + time.tv_nsec / 1e6;
    }}
    static PyObject* kernel(PyObject*, PyObject*) {{
      for (const double until = now() + {}; now() < until;) continue;
      Py_RETURN_NONE;
    }}
    static PyMethodDef methods[] = {{{{"kernel", kernel, METH_NOARGS, nullptr}}, {{}}}};
    static PyModuleDef module = {{PyModuleDef_HEAD_INIT, "_C", nullptr, -1, methods}};
    PyMODINIT_FUNC PyInit__C() {{ return PyModule_Create(&module); }}
"""
SETUP = """
    from setuptools import Extension, setup
    extension = Extension("mine._C", ["kernel.cpp"])
    setup(name="my-kernels", version="1", packages=["mine"], ext_modules=[extension])
"""
FALLBACK = "try:\n    from ._C import kernel\nexcept ImportError:\n    def kernel(): pass\n"


@pytest.mark.parametrize(
    ("install", "build"),
    [
        ("-e .", "python setup.py build_ext --inplace"),
        (".", "pip install --no-build-isolation ."),
        ("-e .", "pip install --use-pep517 --no-build-isolation -e ."),
    ],
)
def test_a_regression_that_is_only_in_a_cpp_extension(repo, install, build):
    files = {"setup.py": SETUP, "mine/__init__.py": "", "mine/lib.py": FALLBACK, "bench/w.py": WORKLOAD}
    repo.commit({**files, ".gitignore": IGNORED, "kernel.cpp": EXTENSION.format(FAST)})
    repo.write({"kernel.cpp": EXTENSION.format(SLOW)})
    site = pip_install(repo, *install.split())
    installed = sorted(site.rglob("*"))

    run = repo.run()
    assert run.status == 2
    assert "_C.cpython" in run.err
    assert "build:" in run.err

    repo.write({".kernel-gate.yml": f"build: {build}"})
    assert repo.run(*WIDE_BAND).row["verdict"] == "slower"
    assert [path for path in sorted(site.rglob("*")) if "__pycache__" not in str(path)] == [
        path for path in installed if "__pycache__" not in str(path)
    ]


@pytest.mark.parametrize("checkout", ["worktree add --quiet --detach", "clone --quiet ."])
def test_an_extension_that_another_checkout_built_is_refused(repo, checkout):
    setup = SETUP.replace("mine._C", "_C").replace('packages=["mine"]', "packages=[]")
    files = {"setup.py": setup, "bench/w.py": calling("from _C import kernel"), ".gitignore": IGNORED}
    repo.commit({**files, "kernel.cpp": EXTENSION.format(FAST)})
    pip_install(repo, "-e", ".")
    repo.git(*checkout.split(), "../second")
    repo.write({"../second/kernel.cpp": EXTENSION.format(SLOW)})
    run = repo.run("--python", repo.root / ".venv", cwd="../second")
    assert run.status == 2
    assert "in another checkout of this repository" in run.err


@pytest.mark.slow
def test_builds_are_cached_by_source_command_and_toolchain(repo):
    log = repo.home / "builds.log"
    command = f'build: |\n  echo built >> "{log}"\n  cp cost.txt "$KERNEL_GATE_PREFIX"\n'
    reads_prefix = plain_workload(
        top="cost = float(open(os.environ['KERNEL_GATE_PREFIX'] + '/cost.txt').read())", cost="cost"
    )
    repo.commit({".kernel-gate.yml": command, "w.py": reads_prefix, "cost.txt": str(FAST)})

    def count_builds():
        log.write_text("")
        assert repo.run("--budget", "1ms").row["status"] == "measured"
        return len(log.read_text().splitlines())

    assert count_builds() == 1  # Base and head are the same.
    repo.write({"cost.txt": str(SLOW)})
    assert count_builds() == 1
    assert count_builds() == 0
    assert repo.run(*WIDE_BAND).row["verdict"] == "slower"
    repo.environment["CXXFLAGS"] = "-O1"
    assert count_builds() == 2
    repo.write({".kernel-gate.yml": command + "  true\n"})
    assert count_builds() == 2


def test_a_build_that_fails_at_head_breaks_its_rows(repo):
    repo.commit(
        {
            ".kernel-gate.yml": "build: [c++ -fsyntax-only kernel.cpp, 'true']",
            "w.py": plain_workload(),
            "kernel.cpp": "",
        }
    )
    repo.write({"kernel.cpp": "int x = y;"})
    run = repo.run()
    assert (run.status, run.row["status"]) == (1, "broken_at_head")
    assert "kernel.cpp:1" in run.row["log"]


def test_tokens_do_not_reach_user_code(repo):
    repo.environment.update(GITHUB_TOKEN="made-up", KERNEL_GATE_TOKEN="made-up")
    check = plain_workload("assert 'made-up' not in os.environ.values()")
    repo.commit({".kernel-gate.yml": 'build: test -z "$GITHUB_TOKEN$KERNEL_GATE_TOKEN"', "w.py": check})
    assert repo.run("--budget", "1ms").row["status"] == "measured"
