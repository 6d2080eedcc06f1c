import contextlib
import json
import os
import pty
import shutil

import pytest
from markdown_it import MarkdownIt

from support.results import STORED, without_additions
from support.workloads import SLOW, WIDE_BAND, gate_changes, workload

pytestmark = pytest.mark.quick

SAME = workload()


def test_init_finds_workloads_and_its_file_works(repo):
    repo.commit({"kernels/a.py": SAME, "lib.py": "def run(): pass", ".gitignore": "ignored.py"})
    repo.write({"odd: #name.py": SAME, "ignored.py": SAME})
    assert repo.gate("init", cwd="kernels").status == 0
    run = repo.run("--budget", "1ms")
    assert sorted((row["workload"], row["batch_size"]) for row in run.rows) == [
        (name, size) for name in ("kernels/a.py", "odd: #name.py") for size in (1, 8)
    ]

    repo.write({".kernel-gate.yml": "# mine"})
    assert repo.gate("init").status == 2
    assert (repo.root / ".kernel-gate.yml").read_text() == "# mine"


def test_the_workload_that_init_suggests_runs(repo):
    repo.commit()
    example = [line for line in repo.gate("init").out.splitlines() if line.startswith("    ")]
    repo.write({"w.py": "\n".join(example)})
    assert {row["outputs"] for row in repo.run("--budget", "1ms").rows} == {"match"}


def test_doctor_says_what_works_and_how_to_get_the_rest(repo):
    repo.commit({"w.py": SAME})
    done = repo.gate("doctor")
    marks = {line.split()[1]: line.split()[0] for line in done.out.splitlines() if not line.startswith(" ")}
    assert (done.status, marks["pytorch_eager"], marks["Workloads"], marks["GPU"]) == (
        0,
        "ok",
        "ok",
        "missing",
    )
    done = repo.gate("doctor", "--python", "/no/python")
    assert done.status == 2
    assert "--python .venv/bin/python" in " ".join(done.out.split())


def test_a_file_as_typed_gives_the_same_matrix(repo):
    typed = "\ufeffBand: 40 %\r\nworkloads:\r\n- path: .\\kernels\\w.py\r\n"
    typed += '  batch-sizes: "1, 8"\r\n  dtypes: FP16\r\n'
    repo.commit({"kernels/w.py": SAME, ".kernel-gate.yaml": typed.encode()})
    run = repo.run("--budget", "1ms")
    assert list(run.by("key")) == [
        f"kernels/w.py pytorch_eager float16 batch={n} threads=1 cpu" for n in (1, 8)
    ]
    assert run.rows[0]["metrics"]["time"]["thresholds"]["band"] == 0.4


@pytest.mark.parametrize(
    ("config", "flags", "message"),
    [
        ("\nband: 2", [], ".kernel-gate.yml:2: 'band: 2' is ambiguous. Write '2%'"),
        ("bnad: 2%", [], ".kernel-gate.yml:1: unknown key 'bnad'"),
        ("\n\nbase: nowhere", [], ".kernel-gate.yml:3: 'nowhere' is not a commit"),
        ("python: no/python", [], ".kernel-gate.yml:1: there is no Python interpreter 'no/python'"),
        ("workloads:\n- missing.py", [], ".kernel-gate.yml:2: there is no file missing.py"),
        ("runtimes: tensorflow", [], ".kernel-gate.yml:1: 'runtimes' cannot be 'tensorflow'"),
        ("workloads: tool.sh", [], "If it is an executable, set `runtimes: command`"),
        ("{workloads: w.py, max_file_size: 0.1 kB}", [], "and the limit is 100. Raise `max_file_size`"),
        ("#" * (2 << 20), [], "larger than the limit of 1 MiB"),
        ("", ["--base=--output=x"], "--base: '--output=x' is not a commit"),
        ("", ["--python", "/bin/true"], "does not run as a Python interpreter"),
        ("", ["--batch-size", "1"], "Did you mean '--batch-sizes'?"),
        ("", ["--dtypes", "float61"], "--dtypes: 'dtypes' cannot be 'float61'"),
        ("", ["--filter", "nothing"], "no row's key contains 'nothing'"),
        ("", ["--workload", "../outside.py"], "outside the repository"),
        ("", ["--config", "missing.yml"], "missing.yml: No such file"),
        ("", ["--markdown", "w.py/report.md"], "Cannot write w.py/report.md"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_wrong_usage_exits_2_with_the_place_and_the_fix(repo, config, flags, message):
    repo.commit({"w.py": SAME, ".kernel-gate.yml": config})
    done = repo.gate("run", *flags)
    assert (done.status, done.out) == (2, "")
    assert message in done.err


def test_without_a_workload_a_commit_or_a_repository(repo):
    assert "no commit" in repo.gate("run").err
    repo.commit()
    assert "Found no workload" in repo.gate("run").err
    shutil.rmtree(repo.root / ".git")
    done = repo.gate("run")
    assert done.status == 2
    assert "not in a usable git working tree" in done.err


def test_report_renders_a_result_again_and_under_other_thresholds(repo):
    run = gate_changes(repo, {"w.py": (SAME, workload(cost=SLOW))}, "--markdown", repo.home / "report.md")
    saved = repo.home / "result.json"
    again = repo.gate("report", saved)
    assert (again.status, again.out) == (1, run.out)
    assert repo.gate("report", saved, "--json", "-").out == saved.read_text()
    assert repo.gate("report", saved, "--markdown", "-").out == (repo.home / "report.md").read_text()

    lenient = repo.gate("report", saved, "--band", "2000%", "--json", "-")
    assert (lenient.status, json.loads(lenient.out)["results"][0]["verdict"]) == (0, "equivalent")
    assert (
        repo.gate("report", saved, "--block-above", "2000%").out.splitlines()[-1]
        == "Passed with warnings: 1 slower"
    )


def test_a_stored_version_1_result_opens_whole(repo):
    def without_wording(result):
        return {
            **result,
            "warnings": None,
            "results": [{**row, "message": None} for row in result["results"]],
        }

    again = without_wording(json.loads(repo.gate("report", STORED, "--json", "-").out))
    stored = without_wording(json.loads(STORED.read_text()))
    assert without_additions(again, stored) == without_additions(stored, stored)


def test_text_from_a_workload_stays_text(repo):
    nasty = "<img src=x> @octocat #12 | ``` [a](https://example.invalid) **b** \x1b[2J\n```\n# heading"
    name = "a|b`<i>.py"
    run = gate_changes(
        repo, {name: (SAME, workload(f"raise ValueError({nasty!r})"))}, "--markdown", "../report.md"
    )
    html = MarkdownIt("commonmark").enable("table").render((repo.home / "report.md").read_text())
    for markup in ("<img", "<a ", "<i>", "<h1>", "<strong>"):
        assert markup not in html
    assert "<td><code>a|b`&lt;i&gt;.py</code></td>" in html
    assert "@\u2060octocat #\u206012" in html
    assert "\x1b" not in run.out


def on_a_terminal(repo, *arguments):
    ours, theirs = pty.openpty()
    text = b""
    with repo.start(*arguments, stdout=theirs, stderr=theirs), contextlib.suppress(OSError):
        os.close(theirs)
        while chunk := os.read(ours, 4096):
            text += chunk
    os.close(ours)
    return text.decode()


def test_a_terminal_gets_live_progress_and_colour_unless_no_color(repo):
    repo.commit({"w.py": SAME})
    shown = on_a_terminal(repo, "run", "--time-all", *WIDE_BAND)
    assert "\r\x1b[KMeasuring: 0 of 1 decided" in shown
    assert "\x1b[1;33mPassed with warnings" in shown
    repo.environment["NO_COLOR"] = "1"
    assert "\x1b" not in on_a_terminal(repo, "report", STORED)
    piped = repo.run(*WIDE_BAND)
    assert "\x1b" not in piped.out + piped.err
    assert "\nMeasuring\n" in piped.err
