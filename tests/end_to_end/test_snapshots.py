"""Large snapshots are kept between runs, and their removal keeps nobody waiting."""

import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support.waiting import wait_until

pytestmark = pytest.mark.usefixtures("without_pytorch")

UNTIMED = ("--budget", "1ms")
ENOUGH_TO_KEEP = {"large.bin": bytes(5_000_000)}
EMPTY = "def make_inputs(batch_size): return ()\ndef run(): return 1\n"

# Saves what its side's snapshot holds when the side first imports it, then runs the code in ACT.
WITNESS = """
import json, os, pathlib

report = pathlib.Path.home() / f"{pathlib.Path.cwd().parent.name}.json"
if not report.exists():
    seen = {}
    for path in pathlib.Path().rglob("*"):
        status = path.lstat()
        seen[str(path)] = {
            "copy": [status.st_ino, status.st_ctime_ns],
            "mode": status.st_mode,
            "text": path.read_bytes()[:100].decode("latin1") if path.is_file() else None,
        }
    report.write_text(json.dumps({name: each for name, each in seen.items() if "__pycache__/w." not in name}))
    exec(os.environ.get("ACT", ""))
"""

VANDALISM = """
import mmap, py_compile, shutil
before = os.stat("lib.py")
pathlib.Path("lib.py").write_text("cost = 9")
os.utime("lib.py", ns=(before.st_atime_ns, before.st_mtime_ns))
py_compile.compile("lib.py")
with open("data/mapped.txt", "r+b") as file, mmap.mmap(file.fileno(), 0) as memory:
    memory[0] = memory[0] + 1
os.remove("data/deleted.txt")
os.chmod("data/mode.txt", 0o755)
os.chmod("locked", 0o500)
shutil.rmtree("folder")
os.symlink(pathlib.Path.home() / "outside", "folder")
os.remove("data/file.txt")
os.makedirs("data/file.txt/empty")
pathlib.Path("data/added.txt").write_text("added")
"""


@pytest.fixture
def kept(repo):
    """Lists the kept trees."""
    if repo.call("stat", "--file-system", "--format=%T", ".") == "tmpfs":
        pytest.skip("Nothing is kept on tmpfs.")
    return lambda: sorted(repo.home.glob(".cache/kernel-gate/trees/*/tree"))


def let_files_settle():
    """The gate copies a file that was written in the last seconds every time."""
    time.sleep(3.1)


def witness(repo, *flags, act=""):
    """What base and head found in their snapshots."""
    repo.environment["ACT"] = act
    run = repo.run(*UNTIMED, *flags)
    assert run.status == 0 and "broken" not in run.row["verdict"], run.out + run.err
    reports = [repo.home / f"{side}.json" for side in ("base", "head")]
    seen = [json.loads(report.read_text()) for report in reports]
    for report in reports:
        report.unlink()
    return seen


def contents(seen):
    return {name: (each["mode"], each["text"]) for name, each in seen.items()}


def written_anew(before, after):
    files = {name: each["copy"] for name, each in after.items() if each["text"] is not None}
    return {name for name, copy in files.items() if name not in before or before[name]["copy"] != copy}


@pytest.mark.quick
def test_a_repeated_run_writes_only_what_changed(repo, kept):
    files = {"w.py": WITNESS + EMPTY, "edited.txt": "one", "committed.txt": "one", "old/gone.txt": ""}
    repo.commit(files | ENOUGH_TO_KEEP)
    let_files_settle()
    first = witness(repo)

    repo.commit({"committed.txt": "two"})
    before = (repo.root / "edited.txt").stat()
    repo.write({"edited.txt": "two", "old/gone.txt": None, "new.txt": "new"})
    os.utime(repo.root / "edited.txt", ns=(before.st_atime_ns, before.st_mtime_ns))
    base, head = witness(repo)

    assert written_anew(first[0], base) == {"committed.txt"}
    assert written_anew(first[1], head) == {"committed.txt", "edited.txt", "new.txt"}
    assert [side["edited.txt"]["text"] for side in (base, head)] == ["one", "two"]
    assert base["committed.txt"]["text"] == "two"
    assert base.keys() - head.keys() == {"old", "old/gone.txt"}
    inodes = [{each["copy"][0] for each in side.values()} for side in (base, head)]
    assert not inodes[0] & inodes[1]


@pytest.mark.quick
def test_nothing_that_a_run_does_to_its_snapshots_reaches_the_next(repo, kept):
    names = [f"data/{name}.txt" for name in ("mapped", "deleted", "mode", "file")] + ["locked/a", "folder/a"]
    files = {"w.py": WITNESS + EMPTY, "lib.py": "cost = 1", ".gitignore": ".env", ".env": "secret"}
    repo.commit(files | dict.fromkeys(names, "text") | ENOUGH_TO_KEEP)
    repo.write({"../outside/a": "not the gate's"})
    let_files_settle()
    first = witness(repo, act=VANDALISM)
    assert [sorted(path.name for path in tree.rglob("*")) for tree in kept()] == 2 * [
        [".gitignore", "large.bin", "w.py"]
    ]

    for tree in kept():
        (tree / ".gitignore").write_text("oops")
        (tree / "planted.py").touch()
    for before, after in zip(first, witness(repo), strict=True):
        assert contents(after) == contents(before)
        assert "large.bin" not in written_anew(before, after)
    assert repo.git("status", "--porcelain") == ""
    assert (repo.home / "outside/a").read_text() == "not the gate's"


def test_a_kept_file_follows_the_attributes_and_filters_that_git_applies(repo, kept):
    repo.git("config", "filter.stamp.smudge", "echo first")
    files = {
        "w.py": WITNESS + EMPTY,
        "lines.txt": "a\n",
        "stamped": "",
        ".gitattributes": "stamped filter=stamp",
    }
    repo.commit(files | ENOUGH_TO_KEEP)
    first, _ = witness(repo)
    repo.git("config", "filter.stamp.smudge", "echo second")
    repo.write({".git/info/attributes": "*.txt eol=crlf"})
    base, _ = witness(repo)
    assert written_anew(first, base) == {"lines.txt", "stamped"}
    assert (base["lines.txt"]["text"], base["stamped"]["text"]) == ("a\r\n", "second\n")


def test_changes_are_found_between_kept_trees(repo, kept):
    def sees_no_change():
        return any("with itself" in warning for warning in repo.run(*UNTIMED).result["warnings"])

    repo.commit({"w.py": EMPTY, "lib.py": "cost = 1"} | ENOUGH_TO_KEEP)
    let_files_settle()
    assert sees_no_change() and sees_no_change()
    repo.write({"lib.py": "cost = 2"})
    let_files_settle()
    assert not sees_no_change() and not sees_no_change()
    repo.commit()
    assert sees_no_change()
    (repo.root / "lib.py").chmod(0o755)
    assert not sees_no_change()


def test_a_build_leaves_its_products_out_of_what_is_kept(repo, kept):
    config = "build: echo built >product.txt; echo after >patched.txt"
    repo.commit(
        {"w.py": WITNESS + EMPTY, "patched.txt": "start\n", ".kernel-gate.yml": config} | ENOUGH_TO_KEEP
    )
    built, _ = witness(repo)
    assert (built["product.txt"]["text"], built["patched.txt"]["text"]) == ("built\n", "after\n")
    repo.commit({".kernel-gate.yml": None})
    base, _ = witness(repo)
    assert written_anew(built, base) == {"patched.txt"}
    assert base["patched.txt"]["text"] == "start\n" and "product.txt" not in base


def test_a_run_holds_its_trees_alone_and_may_be_killed(repo, kept, leftovers):
    repo.commit({"w.py": WITNESS + EMPTY, "lib.py": "cost = 1"} | ENOUGH_TO_KEEP)
    let_files_settle()
    first = witness(repo)
    repo.environment["ACT"] = "import time; open('lib.py', 'w').close(); time.sleep(600)"
    reports = [repo.home / f"{side}.json" for side in ("base", "head")]
    with repo.start("run", *repo.flags_of_run) as process:
        try:
            wait_until(lambda: all(report.exists() for report in reports))
            assert kept() == []
            for report in reports:
                report.unlink()
            beside = witness(repo)
        finally:
            process.kill()
    wait_until(lambda: not leftovers())
    for before, during, after in zip(first, beside, witness(repo), strict=True):
        assert contents(before) == contents(during) == contents(after)
        assert written_anew(during, after) == set()


def test_an_audit_keeps_trees_only_in_the_sandbox(repo, kept):
    repo.commit({"w.py": EMPTY} | ENOUGH_TO_KEEP)
    let_files_settle()
    assert repo.run("--audit", "--no-sandbox", *UNTIMED).rows
    assert kept() == []
    assert repo.run("--audit", *UNTIMED).rows
    assert len(kept()) == 2


def test_only_the_last_six_large_trees_are_kept(repo, kept):
    repo.commit({"w.py": EMPTY})
    assert repo.run(*UNTIMED).rows and kept() == []
    repo.commit(ENOUGH_TO_KEEP)
    generations = []
    for number in range(4):
        repo.root = Path(shutil.copytree(repo.root, repo.home / f"copy{number}"))
        assert repo.run(*UNTIMED, "--head", "HEAD").rows
        generations.append(set(kept()))
    assert [len(trees) for trees in generations] == [2, 4, 6, 6]
    assert not generations[0] & generations[-1]


def test_a_link_that_replaces_a_tracked_folder_is_not_written_through(repo):
    repo.commit({"w.py": EMPTY, "data/a.txt": "text"})
    outside = (repo.root / "data").rename(repo.home / "outside")
    (repo.root / "data").symlink_to(outside)
    assert repo.run(*UNTIMED).rows
    assert (outside / "a.txt").read_text() == "text"


@pytest.mark.quick
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_copying_is_announced_and_can_be_interrupted(repo, number):
    repo.commit({"w.py": EMPTY, ".gitattributes": "w.py filter=slow"})
    repo.git("config", "filter.slow.smudge", "touch ~/copying; sleep 600")
    with repo.start("run", *repo.flags_of_run) as process:
        wait_until((repo.home / "copying").exists)
        process.send_signal(number)
        _, err = process.communicate(timeout=30)
    assert (process.returncode, err.splitlines()[-1]) == (-number, "Copying base and head")


def cleaner_of(gate):
    assert gate.poll() is None
    for child in Path(f"/proc/{gate.pid}/task/{gate.pid}/children").read_text().split():
        try:
            if Path(f"/proc/{child}/comm").read_text() == "kg-cleaner\n":
                return int(child)
        except OSError:
            continue
    return None


def test_neither_the_verdict_nor_an_interrupt_waits_for_the_clean_up(repo, leftovers):
    repo.commit({"w.py": WITNESS + EMPTY})
    repo.environment["ACT"] = "for number in range(20_000): os.mkdir(str(number))"
    with repo.start("run", *repo.flags_of_run, *UNTIMED) as process:
        while not (cleaner := cleaner_of(process)):
            time.sleep(0.001)
        os.kill(cleaner, signal.SIGSTOP)
        try:
            assert any("w.py" in line for line in process.stdout)
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.3)
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == -signal.SIGINT
            assert any(repo.temporary.iterdir())
        finally:
            os.kill(cleaner, signal.SIGCONT)
    wait_until(lambda: not leftovers())
