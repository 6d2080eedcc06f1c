import json
from pathlib import Path

import pytest

from support.cluster import IS_INSTALLED, Cluster
from support.confinement import WITHOUT_NAMESPACES, landlock_version
from support.dashboard import Dashboard
from support.far_machines import FarMachines
from support.github import GitHub
from support.postgres import PROGRAMS, Postgres
from support.providers import CLIENT_SECRET, SECRET_KEY, Forge, OpenId
from support.repository import PROJECT, Repository
from support.waiting import wait_until
from support.workloads import LITTLE_EVIDENCE


def processes_started_in(home):
    """Everything that a test starts inherits its HOME."""
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            if f"HOME={home}".encode() in (folder / "environ").read_bytes().split(b"\0"):
                found[int(folder.name)] = (folder / "cmdline").read_bytes()
        except OSError:
            continue
    return found


@pytest.fixture
def leftovers(tmp_path):
    return lambda: [*processes_started_in(tmp_path).values(), *(tmp_path / "tmp").iterdir()]


@pytest.fixture
def repo(tmp_path, leftovers):
    """Every test also checks that nothing outlives a run, and that its JSON fits the schemas."""
    repository = Repository(tmp_path, "my répo")
    repository.environment["CUDA_VISIBLE_DEVICES"] = ""
    repository.flags_of_run += LITTLE_EVIDENCE
    yield repository
    assert leftovers() == []
    for kind in ("result", "job"):
        if (tmp_path / f"{kind}.json").exists():
            jsonschema = pytest.importorskip("jsonschema")
            schema = json.loads((PROJECT / f"docs/{kind}.schema.json").read_text())
            jsonschema.validate(json.loads((tmp_path / f"{kind}.json").read_text()), schema)


@pytest.fixture
def with_full_evidence(repo):
    """For tests of what the default number of pairs and the long run find."""
    del repo.flags_of_run[: len(LITTLE_EVIDENCE)]


@pytest.fixture
def with_sparing(repo):
    """For tests of which rows a change reaches."""
    repo.spares_rows = True


@pytest.fixture
def without_pytorch(repo):
    """For tests of git and imports, whose workloads are plain."""
    repo.flags_of_run += ["--runtimes", "python"]


@pytest.fixture
def without_profiles(repo):
    """For tests of verdicts, where explaining each slower row would take seconds."""
    repo.flags_of_run += ["--explain", "0"]


@pytest.fixture(params=["namespaces", "landlock"])
def confined(request, repo):
    """A repository whose gate has the one kind of sandbox or the other."""
    if request.param == "landlock":
        if landlock_version() < 3:
            pytest.skip("this kernel's Landlock is too old")
        repo.wrapper = WITHOUT_NAMESPACES
    return repo


@pytest.fixture(scope="session")
def cluster():
    if not IS_INSTALLED:
        pytest.skip("sshd or Slurm is not installed")
    with Cluster() as started:
        yield started


@pytest.fixture
def far(repo, cluster):
    """The hosts and the cluster. Every test also checks that no job, process or file is left there."""
    machines = FarMachines(repo, cluster)
    yield machines
    homes = machines.homes.values()
    wait_until(lambda: not cluster.jobs() and not any(map(processes_started_in, homes)))
    wait_until(lambda: not processes_started_in(repo.home))
    assert [path for home in homes for path in (home / "tmp").iterdir()] == []
    assert [path for home in homes for path in home.glob(".cache/*/[pr]*/**/*.??????")] == []


@pytest.fixture
def github():
    with GitHub() as server:
        yield server


@pytest.fixture(scope="session")
def postgres():
    if PROGRAMS is None:
        pytest.skip("PostgreSQL is not installed")
    with Postgres() as server:
        yield server


def pytest_generate_tests(metafunc):
    if metafunc.definition.get_closest_marker("on_both_databases") and "database" in metafunc.fixturenames:
        metafunc.parametrize("database", ["sqlite", "postgresql"], indirect=True)


@pytest.fixture
def database(request):
    """A URL, or None for SQLite."""
    is_postgres = getattr(request, "param", None) == "postgresql"
    return request.getfixturevalue("postgres").new_database() if is_postgres else None


@pytest.fixture
def forge(repo):
    (repo.home / "forge").mkdir()
    with Forge(Repository(repo.home / "forge")) as server:
        yield server


@pytest.fixture
def openid():
    with OpenId() as server:
        yield server


@pytest.fixture
def hosted(repo, database, forge, openid):
    """A dashboard that has both providers."""
    repo.environment.update(
        KERNEL_GATE_SECRET_KEY=SECRET_KEY,
        KERNEL_GATE_GITHUB_SECRET=CLIENT_SECRET,
        KERNEL_GATE_OIDC_SECRET=CLIENT_SECRET,
    )
    with Dashboard(repo, database=database) as server:
        yield server.start(*forge.flags, *openid.flags)


@pytest.fixture
def dashboard(repo, database):
    with Dashboard(repo, database=database) as server:
        yield server.start()
