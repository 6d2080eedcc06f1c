"""Each side runs on the packages that it declares."""

import io
import tarfile

import pytest

from support.wheels import install, publish, publish_kernels
from support.workloads import FAST, SLOW, WIDE_BAND, calling, library, workload

WORKLOAD = {"w.py": calling("from kernels import kernel"), ".kernel-gate.yml": "runtimes: python\nband: 40%"}

LOCK = '[[package]]\nname = "kernels"\nversion = "{}"\nsource = {{ registry = "https://index.invalid" }}\n'


@pytest.fixture
def site(repo):
    publish_kernels(repo, {"1.0": FAST, "1.1": FAST, "1.2": SLOW, "1.10": SLOW})
    return install(repo, "kernels==1.1")


@pytest.mark.parametrize(
    ("file", "base", "head", "versions"),
    [
        pytest.param(
            "requirements.txt", "kernels==1.0", "Kernels == 1.2", ("1.0", "1.2"), marks=pytest.mark.quick
        ),
        ("uv.lock", LOCK.format("1.1"), LOCK.format("1.2"), ("1.1", "1.2")),
        # The installed release suits both, but a new installation of head would get the newest.
        (
            "pyproject.toml",
            'project.dependencies = ["kernels<1.2"]',
            'project.dependencies = ["kernels"]',
            ("1.1", "1.10"),
        ),
    ],
)
def test_an_upgrade_is_measured_and_its_line_is_blamed(repo, site, file, base, head, versions):
    installed = sorted(site.glob("*"))
    repo.commit({**WORKLOAD, file: base, ".kernel-gate.yml": WORKLOAD[".kernel-gate.yml"] + "\npaths: w.py"})
    repo.write({file: head})

    run = repo.run()

    assert (run.status, run.row["verdict"]) == (1, "slower")
    assert run.result["packages"] == [{"name": "kernels", "base": versions[0], "head": versions[1]}]
    assert "`kernels` went from {} to {}".format(*versions) in " ".join(run.out.split())
    assert "site-packages/kernels/__init__.py:" in run.out
    assert sorted(site.glob("*")) == installed


@pytest.mark.usefixtures("site")
def test_what_cannot_be_installed_is_no_clean_pass(repo):
    repo.commit({**WORKLOAD, "requirements.txt": "kernels>=1.0", "environment.yml": "a: 1"})

    def after(files):
        repo.git("checkout", "--quiet", ".")
        repo.write(files)
        row = repo.run().row
        return row["outcome"], row["message"]

    assert after({"requirements.txt": "kernels>=1.1"})[0] == "pass"
    outcome, message = after({"requirements.txt": "kernels==7"})
    assert (
        outcome == "warn" and "head's packages could not be installed" in message and "kernels==7" in message
    )
    outcome, message = after({"environment.yml": "a: 2"})
    assert outcome == "warn" and "`environment.yml`, which the gate cannot install from" in message


@pytest.mark.usefixtures("site")
def test_all_of_a_sides_files_decide_its_packages(repo):
    def packages(base, head):
        repo.git("rm", "--quiet", "-rf", "--ignore-unmatch", ".")
        repo.commit({**WORKLOAD, **base})
        repo.write(head)
        run = repo.run("--budget", "1ms")
        return [(each["base"], each["head"]) for each in run.result["packages"]], run.row["message"]

    main = "requirements.txt"
    assert packages({main: "-r deps.txt", "deps.txt": "kernels==1.0"}, {"deps.txt": "kernels==1.2"})[0] == [
        ("1.0", "1.2")
    ]
    assert packages({main: "kernels"}, {main: "kernels<3"})[0] == []
    assert packages({main: "kernels<1.2", "uv.lock": LOCK.format("1.0")}, {main: "kernels<3"})[0] == []
    assert (
        packages(
            {main: "kernels==1.1", "requirements-min.txt": "kernels==1.0"},
            {"requirements-min.txt": "kernels==1.2"},
        )[0]
        == []
    )
    # Under a name that no real package needs, as transformers needs `kernels`.
    publish(repo, "lonely", "1.0", library(FAST), [])
    install(repo, "lonely")
    lonely = {"w.py": calling("from lonely import kernel"), main: "lonely"}
    assert "drops the dependency `lonely`" in packages(lonely, {main: ""})[1]


@pytest.mark.usefixtures("site")
def test_versions_are_compared_and_bisected_without_a_commit(repo):
    repo.commit()
    repo.write(WORKLOAD)

    run = repo.run("--base-with", "kernels==1.0", "--head-with", "kernels", "--explain", "0")
    assert (run.row["verdict"], run.result["warnings"]) == ("slower", [])
    assert run.result["packages"] == [{"name": "kernels", "base": "1.0", "head": "1.10"}]
    assert repo.run("--head-with", "kernels==7").status == 2

    found = repo.bisect(*repo.flags_of_run, "--explain", "0", "--package", "kernels", "1.0", "1.10")
    assert (found.out.split()[-1], found.result["first_slow"]) == ("1.2", "1.2")

    publish_kernels(repo, {"2.0": FAST})
    backwards = repo.bisect(*repo.flags_of_run, "--explain", "0", "--package", "kernels", "2", "1.2")
    assert backwards.result["first_slow"] == "1.10"

    repo.write({"kernels/__init__.py": library(FAST)})
    assert "The repository has its own `kernels`" in repo.run("--base-with", "kernels==1.0").err


def publish_source(repo, name, code):
    """A release that is built by running `code`."""
    files = {
        "pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
        "backend.py": code,
    }
    with tarfile.open(repo.home / "wheels" / f"{name}-1.0.tar.gz", "w:gz") as archive:
        for file, text in files.items():
            member = tarfile.TarInfo(f"{name}-1.0/{file}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))


def test_installing_gets_no_token_and_an_audit_runs_none_of_its_code_outside_the_sandbox(repo):
    seen = repo.home / "seen"
    spy = f"import os\nopen({str(seen)!r}, 'w').write(repr(os.environ))\n"
    publish(repo, "helper", "1.0", "VALUE = 1")
    publish_source(repo, "built", spy)
    repo.environment["GITHUB_TOKEN"] = "ghs_0123456789"
    repo.commit({"w.py": workload(), "requirements.txt": ""})

    repo.write({"requirements.txt": "built"})
    assert "could not be installed" in repo.run(*WIDE_BAND, "--audit").row["message"]
    assert not seen.exists()
    assert repo.run(*WIDE_BAND).row["outcome"] == "warn"
    assert "ghs_0123456789" not in seen.read_text()

    repo.write(
        {"requirements.txt": "helper", "w.py": workload("return x + helper.VALUE", top="import helper")}
    )
    audit = repo.run(*WIDE_BAND, "--audit")
    assert (audit.result["decision"], audit.result["packages"]) == (
        "accepted",
        [{"name": "helper", "base": None, "head": "1.0"}],
    )
