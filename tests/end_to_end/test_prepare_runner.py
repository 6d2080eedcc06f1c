import hashlib
import io
import os
import subprocess
import tarfile

from support.github import Server
from support.repository import BINARY, PROJECT

# Each records its arguments and the tokens that it can see.
SCRIPT = b"""#!/bin/sh
echo "$(basename "$0") $* [$ACTIONS_RUNNER_INPUT_TOKEN$RUNNER_TOKEN]" >>calls
touch .runner
"""


def stand_in_runner():
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name in ("config.sh", "run.sh", "bin/installdependencies.sh"):
            script = b"#!/bin/sh\n" if name.startswith("bin/") else SCRIPT
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(script), 0o755
            archive.addfile(member, io.BytesIO(script))
    return packed.getvalue()


def test_a_machine_is_registered_once_with_doctors_labels_after_a_verified_download(repo):
    runner = stand_in_runner()
    labels = repo.gate("doctor", "--labels").out.strip()
    assert labels.startswith("kernel-gate,cpu,")
    environment = {**repo.environment, "RUNNER_TOKEN": "registration"}
    environment["PATH"] += f":{BINARY.parent}"
    with Server() as server:
        asset = {
            "browser_download_url": f"{server.url}/file",
            "digest": f"sha256:{hashlib.sha256(runner).hexdigest()}",
        }
        names = [f"actions-runner-{system}-2.0.0.tar.gz" for system in ("linux-x64", "linux-arm64")]
        server.files = {
            "/release": {"assets": [{**asset, "name": name} for name in names]},
            "/file": b"other",
        }

        def prepare():
            command = [PROJECT / "scripts/prepare-runner.sh", f"{server.url}/team/kernels", "--ephemeral"]
            command += ["--release", f"{server.url}/release"]
            return subprocess.run(command, env=environment, capture_output=True, text=True)

        assert "does not match its checksum" in prepare().stderr
        server.files["/file"] = runner
        assert [prepare().returncode for _ in range(2)] == [0, 0]
    assert (repo.home / "actions-runner/calls").read_text().splitlines() == [
        f"config.sh --unattended --replace --url {server.url}/team/kernels --name {os.uname().nodename} "
        f"--labels {labels} --ephemeral [registration]",
        "run.sh  []",
        "run.sh  []",
    ]
