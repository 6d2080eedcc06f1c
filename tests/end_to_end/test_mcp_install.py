import json
import os
import subprocess

import pytest

from support.repository import BINARY

CLIENTS = {
    "claude-code": (".mcp.json", "mcpServers", ".claude"),
    "Cursor": (".cursor/mcp.json", "mcpServers", ".cursor"),
    "VS Code": (".vscode/mcp.json", "servers", ".github"),
}


def starts(repo, entry):
    arguments = [each.replace("${workspaceFolder}", str(repo.root)) for each in entry["args"]]
    asking = {"input": '{"id": 1, "method": "tools/list"}', "capture_output": True, "text": True}
    answer = subprocess.run([entry["command"], *arguments], cwd=repo.root, env=repo.environment, **asking)
    return "run_gate" in answer.stdout


@pytest.mark.parametrize("client", CLIENTS)
def test_the_entry_is_merged_and_works(repo, client):
    name, servers, skills = CLIENTS[client]
    before = {
        servers: {"other": {"command": "x"}, "kernel-gate": {"env": {"A": "1"}}},
        "b": 1,
    }
    repo.write({name: json.dumps(before, indent=4)})
    assert repo.gate("mcp", "install", "--client", client, "--model", "m").status == 0
    after = json.loads((repo.root / name).read_text())
    entry = after[servers].pop("kernel-gate")
    assert after == {servers: {"other": {"command": "x"}}, "b": 1}
    assert (entry["env"], entry["args"][-1], starts(repo, entry)) == ({"A": "1"}, "--model=m", True)
    assert "Ask the user first" in (repo.root / skills / "skills/kernel-gate/SKILL.md").read_text()
    assert "has the server already" in repo.gate("mcp", "install", "--client", client).out
    assert "--model=m" in (repo.root / name).read_text()


def test_codex_gets_a_table_once(repo):
    tomllib = pytest.importorskip("tomllib")
    before = '# Mine.\nmodel = "x"\n[mcp_servers.other]\ncommand = "y"'
    repo.write({".codex/config.toml": before})
    repo.environment["PATH"] += os.pathsep + str(BINARY.parent)
    for _ in range(2):
        assert repo.gate("mcp", "install", "--client", "codex").status == 0
    after = (repo.root / ".codex/config.toml").read_text()
    entry = tomllib.loads(after)["mcp_servers"]["kernel-gate"]
    assert (after.startswith(before), entry["command"], starts(repo, entry)) == (True, "kernel-gate", True)


def test_a_file_that_cannot_be_merged_is_left_alone(repo):
    for client, name, text in [
        ("claude", ".mcp.json", '{"mcpServers": ['),
        ("codex", ".codex/config.toml", "mcp_servers = {}"),
    ]:
        repo.write({name: text})
        run = repo.gate("mcp", "install", "--client", client)
        assert (run.status, "is left as it is" in run.err, (repo.root / name).read_text()) == (2, True, text)
    assert not list(repo.root.rglob("SKILL.md"))


def test_a_byte_order_mark_hides_no_table(repo):
    repo.write({".codex/config.toml": '\ufeff[mcp_servers."kernel-gate"]\n'})
    assert "has the server already" in repo.gate("mcp", "install", "--client", "codex").out
