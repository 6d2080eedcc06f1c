"""A real sshd, and a real Slurm with two nodes, on loopback and as the current user.

To try things by hand, run `python tests/support/cluster.py` and paste the lines that it prints.
"""

import contextlib
import getpass
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

DAEMONS = f"{os.environ['PATH']}:/usr/sbin"
NODES = ("one", "two")
IS_INSTALLED = all(shutil.which(name, path=DAEMONS) for name in ("sshd", "slurmd", "slurmctld", "munged"))

SSHD = """
ListenAddress 127.0.0.1:{port}
HostKey {folder}/host
AuthorizedKeysFile {folder}/user.pub
PidFile none
StrictModes no
UsePAM yes
AcceptEnv FAR_HOME FAR_HIDES
ForceCommand /bin/sh {folder}/enter
"""

# Each host has a home of its own, and may be kept from seeing the client's folder.
ENTER = """
export HOME="$FAR_HOME"
cd || exit
[ -n "$FAR_HIDES" ] || exec /bin/sh -c "$SSH_ORIGINAL_COMMAND"
exec unshare --map-root-user --mount \
  /bin/sh -c 'mount -t tmpfs none "$FAR_HIDES" && exec $SSH_ORIGINAL_COMMAND'
"""

SLURM = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/controller.pid
SlurmdPidFile={folder}/%n.pid
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,sched_min_interval=0
SlurmdParameters=config_overrides
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
ReturnToService=2
KillWait=5
GresTypes=gpu
NodeName=one NodeHostname={host} NodeAddr=127.0.0.1 Port={ports[1]} CPUs=1
NodeName=two NodeHostname={host} NodeAddr=127.0.0.1 Port={ports[2]} CPUs=1 Gres=gpu:1
PartitionName=all Nodes=one,two Default=YES
PartitionName=urgent Nodes=one,two PriorityTier=9
PartitionName=closed Nodes=one,two State=DOWN
"""


def free_ports(count):
    with contextlib.ExitStack() as stack:
        listeners = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in listeners]


class Cluster:
    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="cluster-"))  # A socket's path must be short.
        self.environment = {"PATH": DAEMONS, "SLURM_CONF": str(self.folder / "slurm.conf")}
        self._daemons = []
        self.ssh_port, *ports = free_ports(4)
        try:
            self._start_sshd()
            self._start_slurm(ports)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for daemon in reversed(self._daemons):
            daemon.kill()
            daemon.wait()
        shutil.rmtree(self.folder)

    def call(self, *command):
        done = subprocess.run(command, env=self.environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def jobs(self, field="%T"):
        return self.call("squeue", "--noheader", f"--format={field}").split()

    def revive(self, node):
        """It may have come back by itself."""
        command = ["scontrol", "update", f"nodename={node}", "state=resume"]
        subprocess.run(command, env=self.environment, capture_output=True)

    def add_host(self, bin_folder, name, home, hides=""):
        """Puts an `ssh` into the folder that knows the host, and reads nothing of the user's."""
        bin_folder.mkdir(exist_ok=True)
        (home / "tmp").mkdir(parents=True)
        with (bin_folder / "config").open("a") as config:
            config.write(
                f"Host {name}\n HostName 127.0.0.1\n Port {self.ssh_port}\n HostKeyAlias test\n"
                f" IdentityFile {self.folder}/user\n IdentitiesOnly yes\n IdentityAgent none\n"
                f' UserKnownHostsFile {self.folder}/known\n SetEnv "FAR_HOME={home}" "FAR_HIDES={hides}"\n'
            )
        (bin_folder / "ssh").write_text(
            f'#!/bin/sh\nexec {shutil.which("ssh")} -F "{bin_folder}/config" "$@"\n'
        )
        (bin_folder / "ssh").chmod(0o755)

    def _start(self, *command):
        with (self.folder / "log").open("a") as log:
            program = shutil.which(command[0], path=DAEMONS)
            self._daemons.append(
                subprocess.Popen([program, *command[1:]], env=self.environment, stdout=log, stderr=log)
            )

    def _await(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline, (self.folder / "log").read_text()
            time.sleep(0.05)

    def _start_sshd(self):
        for key in ("host", "user"):
            self.call("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.folder / key)
        (self.folder / "known").write_text("test " + (self.folder / "host.pub").read_text())
        (self.folder / "enter").write_text(ENTER)
        (self.folder / "sshd.conf").write_text(SSHD.format(port=self.ssh_port, folder=self.folder))
        if os.getuid() == 0:
            Path("/run/sshd").mkdir(exist_ok=True)
        self._start("sshd", "-D", "-e", "-f", self.folder / "sshd.conf")
        self._await(lambda: "listening" in (self.folder / "log").read_text())

    def _start_slurm(self, ports):
        folder = self.folder
        self.call("mungekey", "--create", f"--keyfile={folder}/munge.key")
        files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
        self._start("munged", "--foreground", "--force", f"--socket={folder}/munge.socket", *files)
        self._await((folder / "munge.socket").exists)
        host = socket.gethostname().split(".")[0]
        (folder / "slurm.conf").write_text(
            SLURM.format(folder=folder, ports=ports, host=host, user=getpass.getuser())
        )
        (folder / "gres.conf").write_text("NodeName=two Name=gpu File=/dev/null\n")  # Slurm only counts it.
        for name in ("state", *(f"spool-{node}" for node in NODES)):
            (folder / name).mkdir()
        self._start("slurmctld", "-D")
        self._await(lambda: "Running as primary" in (folder / "log").read_text())
        for node in NODES:
            self._start("slurmd", "-D", "-N", node)
        self._await(lambda: self.call("sinfo", "--noheader", "--partition=all", "--format=%T") == "idle")


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with Cluster() as cluster, contextlib.suppress(KeyboardInterrupt):
        cluster.add_host(cluster.folder / "bin", "box", cluster.folder / "home")
        slurm = f"export SLURM_CONF={cluster.environment['SLURM_CONF']}"
        (cluster.folder / "home/.bash_profile").write_text(slurm)
        print(f"{slurm}\nexport PATH={cluster.folder}/bin:$PATH  # For --on ssh://box", flush=True)
        signal.pause()
