"""Each way of installing the program, outside the checkout. The compiler's cache keeps the builds short."""

import os
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from support.act import VERSION, Act, copy_sources, workflow_with
from support.jobs import pull_request
from support.repository import PROJECT
from support.results import result_with, save
from support.workloads import SLOW, WIDE_BAND, workload

needs_act = pytest.mark.skipif(not shutil.which("act"), reason="nektos/act is not installed")

ARCHIVE = f"kernel-gate-linux-{os.uname().machine}.tar.gz"
RELEASE = f"/kernel-gate/kernel-gate/releases/download/v{VERSION}/{ARCHIVE}"
NOTICES = (PROJECT / "THIRD_PARTY.md").read_text()


@pytest.fixture(scope="module")
def like_the_dev_build(tmp_path_factory):
    """Variables under which a build in `SOURCES/build` compiles exactly what ./dev has compiled."""
    settings = dict(re.findall(r"(?m)^(\w+):\w+=(.*)", (PROJECT / "build/CMakeCache.txt").read_text()))
    variables = {
        "CXX": settings["CMAKE_CXX_COMPILER"],
        "CMAKE_ARGS": f"-DKERNEL_GATE_WERROR={settings['KERNEL_GATE_WERROR']}",
        "SKBUILD_BUILD_DIR": "build",
    }
    if shutil.which("ccache"):
        cache = subprocess.check_output(["ccache", "--get-config", "cache_dir"], text=True).strip()
        base = str(tmp_path_factory.getbasetemp())
        variables.update(
            CMAKE_CXX_COMPILER_LAUNCHER="ccache",
            CCACHE_DIR=cache,
            CCACHE_BASEDIR=base,
            CCACHE_SLOPPINESS="locale",
        )
    return variables


def build(command, folder, variables):
    environment = {**os.environ, **variables, "TMPDIR": str(folder)}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def release(tmp_path_factory, like_the_dev_build):
    folder = tmp_path_factory.mktemp("release")
    build(
        ["bash", "-ec", '. "$0"; build_archive .', PROJECT / "scripts/package.sh"], folder, like_the_dev_build
    )
    return folder


def assert_it_gates(repo, programs):
    repo.commit({"w.py": workload()})
    repo.write({"w.py": workload(cost=SLOW)})
    environment = {**repo.environment, "PATH": f"{programs}:{repo.environment['PATH']}"}
    done = subprocess.run(
        ["kernel-gate", "run", *WIDE_BAND, "--python", sys.executable],
        cwd=repo.root,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout.splitlines()[-1:]) == (1, ["Failed: 1 slower"]), done.stderr
    assert os.access(programs / "kernel-gate-prepare-runner", os.X_OK)
    needed = subprocess.check_output(["readelf", "--dynamic", programs / "kernel-gate"], text=True)
    assert set(re.findall(r"\[(lib\w+)", needed)) <= {"libc", "libm"}
    (notices,) = programs.parent.rglob("THIRD_PARTY.md")
    assert notices.read_text() == NOTICES


def test_every_library_is_named_with_its_licence():
    licences = dict(re.findall(r"(?m)^\|[^|]+\| `(\S+)` \| ([^|]+) \|", NOTICES))
    assert sorted(licences) == sorted((PROJECT / "cmake/debian-packages.txt").read_text().split())
    asking_for_no_notice = {"curl", "GPL-3.0 with the GCC Runtime Library Exception", "Public domain", "Zlib"}
    named = {name for names in licences.values() for name in names.split(", ")}
    assert named - asking_for_no_notice <= set(re.findall(r"(?m)^## (.+)", NOTICES))


@pytest.mark.slow
def test_pip_installs_the_native_program_from_a_git_url(repo, like_the_dev_build):
    source = copy_sources(repo.home / "source")
    for command in ("init --quiet", "add --all", "commit --quiet --message=all"):
        repo.git("-C", source, *command.split())
    repo.call(sys.executable, "-m", "venv", "--without-pip", repo.home / "venv")
    pip = [sys.executable, "-m", "pip"]
    log = build([*pip, "wheel", "--verbose", f"git+{source.as_uri()}"], repo.home, like_the_dev_build)
    assert re.search(r"CUPTI headers: .*/nvidia/", log)
    (wheel,) = repo.home.glob(f"kernel_gate-{VERSION}-py3-none-*.whl")
    repo.call(*pip, "--python", repo.home / "venv", "install", wheel)
    assert_it_gates(repo, repo.home / "venv/bin")


def test_cmake_installs_it(repo):
    repo.call("cmake", "--install", PROJECT / "build", "--prefix", repo.home / "prefix")
    assert_it_gates(repo, repo.home / "prefix/bin")


def test_the_tarball_holds_it(repo, release):
    repo.call("tar", "--extract", "--file", release / ARCHIVE, "--directory", repo.home)
    assert_it_gates(repo, repo.home / "kernel-gate/bin")


@pytest.fixture
def run_action(repo, github, like_the_dev_build):
    """Runs the action, with no kernel-gate on PATH, and says where it got one."""
    act = Act(repo.home)
    (act.programs / "kernel-gate").unlink()
    repo.commit()
    job = pull_request(repo, github, {"a": ""})
    result = save(result_with([0], job), repo.home)

    def run(ref):
        workflow = workflow_with(f"kernel-gate/kernel-gate/action@{ref}", result=str(result))
        done = act.run(job, workflow, **like_the_dev_build)
        assert (done.status, act.outputs["outcome"]) == (0, "pass")
        if "Run Main Build kernel-gate" in done.log:
            return "built"
        return "cache" if "No release matches" in done.log else "release"

    run.source = act.source
    return run


@needs_act
@pytest.mark.slow
def test_the_action_takes_a_matching_release_or_else_builds_once(run_action, github, release):
    github.files = {RELEASE + end: Path(f"{release / ARCHIVE}{end}").read_bytes() for end in ("", ".sha256")}
    assert [run_action(f"v{VERSION}"), run_action("main")] == ["release", "release"]

    with open(run_action.source / "CMakeLists.txt", "a") as file:
        file.write("# A commit after the release.\n")
    assert [run_action("main"), run_action("main")] == ["built", "cache"]

    with tarfile.open(release / ARCHIVE) as genuine, tarfile.open(release / "other.tar.gz", "w:gz") as other:
        for member in genuine:
            member.mtime = 0
            other.addfile(member, genuine.extractfile(member))
    github.files[RELEASE] = (release / "other.tar.gz").read_bytes()
    assert run_action(f"v{VERSION}") == "cache"
