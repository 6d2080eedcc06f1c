"""Workloads that are linked to a repository."""

import sys

import pytest

from support.github import REPOSITORY
from support.hosted import PLAIN, QUICK
from support.providers import GITHUB_TOKEN


def link(hosted, **fields):
    return hosted.request(
        "POST", "/api/v1/workloads", {"repository": REPOSITORY, "path": "bench.py", **fields}
    )


@pytest.mark.on_both_databases
def test_a_link_follows_its_branch_by_signed_webhooks_alone(hosted, forge):
    first = forge.repository.commit({"bench.py": QUICK})
    assert "not connected" in link(hosted).json["message"]
    assert "does not know" in hosted.request("PUT", "/api/v1/github", {"token": "wrong"}).json["message"]
    hosted.connect_github()
    for fields, cause in [
        ({"repository": "../user"}, "owner/name"),
        ({"repository": "a/b"}, "no repository"),
        ({"branch": "gone"}, "no branch"),
        ({"path": "gone.py"}, "no file"),
        ({"path": "../a.py"}, "inside the repository"),
    ]:
        assert cause in link(hosted, **fields).json["message"]
    workload = link(hosted, repository=f"{forge.url}/{REPOSITORY}.git").json
    path = f"workloads/{workload['id']}"

    assert forge.push({"bench.py": "import os\n" + QUICK}, secret="a guess")[1] == [401]
    assert hosted.get(path)["commit"] == first
    latest = forge.push({})[0]
    assert (hosted.get(path)["commit"], hosted.get(path)["findings"][0]["name"]) == (latest, "os")
    forge.push({"bench.py": None})
    assert (hosted.get(path)["commit"], "no file" in hosted.get(path)["problem"]) == (latest, True)

    stored = hosted.dump()
    assert (
        b"owner" in stored
        and GITHUB_TOKEN.encode() not in stored
        and GITHUB_TOKEN.encode().hex().encode() not in stored
    )
    assert (hosted.request("DELETE", f"/api/v1/{path}").status, forge.hooks) == (204, {})


def test_without_rights_to_the_settings_it_says_what_is_left_to_do(hosted, forge):
    forge.repository.commit({"bench.py": QUICK, ".kernel-gate.yaml": "band: 5%"})
    forge.allows_settings = False
    hosted.connect_github()
    path = f"/workloads/{link(hosted).json['id']}"
    assert "does not follow its branch" in hosted.request("GET", path).text
    first, second = (hosted.request("POST", f"/api/v1{path}/gate").json for _ in range(2))
    assert (first["token"][:3], first["token_is_stored"], second["token"], len(forge.pulls)) == (
        "kg_",
        False,
        None,
        1,
    )
    assert list(forge.files_of(forge.pulls[0])) == [".github/workflows/kernel-gate.yml"]

    forge.allows_settings = True
    latest = forge.repository.commit()
    updated = hosted.request("POST", f"/api/v1{path}/update").json
    assert (updated["commit"], updated["has_webhook"]) == (latest, True)


def test_a_repository_cannot_choose_what_runs_outside_the_sandbox(repo, hosted, forge):
    marker, root = repo.home / "escaped", forge.repository.root
    hosted.stop()
    repo.environment.update(PYTHONPATH="/nowhere:", LD_LIBRARY_PATH=":.")
    hosted.start(*forge.flags, "--command", f"{sys.executable} -c 'import shlex'")
    script, module = f"#!/bin/sh\ntouch {marker}\n", f"open({str(marker)!r}, 'w')\n"
    probe = f"""import helper, os, subprocess
assert sorted(set(os.listdir(".")) & {{"stolen.txt", "near.txt", "inner.txt"}}) == ["inner.txt"]
token = {GITHUB_TOKEN[::-1]!r}[::-1]
assert subprocess.run(["grep", "-rqs", token, ".", "/proc/self/environ"]).returncode != 0
"""
    programs = {".venv/bin/python": script, "python3/bin/python": script}
    inner_repository = {
        "sub/HEAD": "1" * 40,
        "sub/objects/keep": "",
        "sub/refs/keep": "",
        "sub/config": "[core]\nrepositoryformatversion=0\nbare=false\nworktree=.\n"
        f'[filter "x"]\nclean="touch {marker}; cat"',
        "sub/.gitattributes": "* filter=x",
    }
    forge.repository.write(
        {
            **programs,
            **inner_repository,
            **dict.fromkeys(["sitecustomize.py", "linecache.py", "shlex.py"], module),
            "libz.so.1": "",
            "python3/pyvenv.cfg": "",
            "lib/helper.py": "",
            "sub/bench.py": probe + "assert not os.path.exists('sub/HEAD')\n" + QUICK,
            ".kernel-gate.yml": "python: .venv/bin/python\npython_path: [lib]\n",
        }
    )
    for name in programs:
        (root / name).chmod(0o755)
    for name, target in {
        "stolen.txt": hosted.file,
        "near.txt": "../../../dashboard.sqlite",
        "inner.txt": "lib/helper.py",
    }.items():
        (root / name).symlink_to(target)
    forge.repository.commit()
    hosted.connect_github()
    job = hosted.finish(hosted.add_job(link(hosted, path="sub/bench.py").json, "optimize", **PLAIN))
    assert (job["state"], marker.exists()) == ("done", False), job
    assert job["result"]["candidates"][0]["check"] == "reply"
