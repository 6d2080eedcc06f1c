"""What a test repository can reach of a cluster."""

import os
import shutil
import sys
from pathlib import Path

# All that a host offers besides Python. There is no git.
TOOLS = [
    "bash",
    "sh",
    "cat",
    "chmod",
    "head",
    "mkdir",
    "mktemp",
    "mv",
    "rm",
    "sleep",
    "touch",
    "uname",
    "wc",
    "id",
    "sinfo",
    "squeue",
    "srun",
    "scancel",
]


class FarMachines:
    """`box` and `spare` cannot see the repository. `login` can, and has Slurm, as the client has."""

    def __init__(self, repo, cluster):
        self.cluster = cluster
        self.homes = {name: repo.home / name for name in ("box", "spare", "login")}
        tools = repo.home / "tools"
        tools.mkdir()
        for name in TOOLS:
            (tools / name).symlink_to(shutil.which(name))
        for name, home in self.homes.items():
            cluster.add_host(repo.home / "bin", name, home, "" if name == "login" else repo.root)
            (home / ".bash_profile").write_text(
                f"echo 'Welcome to {name}'\nexport TMPDIR=~/tmp CUDA_VISIBLE_DEVICES= HOST_NAME={name}\n"
                f"export PATH={Path(sys.executable).parent}:{tools}\n"
                f"export SLURM_CONF={cluster.environment['SLURM_CONF']}\n"
            )
        with (repo.home / "bin/config").open("a") as config:
            config.write("Host down\n ProxyCommand sh -c 'echo No route to host >&2'\n")
            config.write("Host mute\n ProxyCommand sleep 600\n")
        repo.environment["PATH"] = f"{repo.home / 'bin'}{os.pathsep}{repo.environment['PATH']}"
        repo.environment["SLURM_CONF"] = cluster.environment["SLURM_CONF"]
