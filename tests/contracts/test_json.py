"""The keys of every command's `--json` output, collected from real runs."""

import json
import re
import sys

from tests.contracts.snapshots import SNAPSHOT_DIRECTORY, assert_matches_snapshot
from tests.docs.reference import iter_commands

SUMMARY = """\
## Summary
Moved invoices to Decimal.

## Discoveries
- The payment API returns cents.
- Staging resets on Sundays.
- Exports need a byte order mark.

## Open threads
- Add CSV export.

## Corrections
- Round once, at the end.

## Rule candidates
- Store money as Decimal.
"""
TRANSCRIPT = [
    {"type": role, "uuid": role, "message": {"role": role, "content": text}}
    for role, text in (("user", "Why Decimal?"), ("assistant", "Floats lose cents."))
]


def iter_key_paths(value, prefix=""):
    """Yield the path of each key in `value`. A step or gate id used as a key becomes `*`."""
    if isinstance(value, list):
        for item in value:
            yield from iter_key_paths(item, f"{prefix}[]")
    elif isinstance(value, dict):
        for key, item in value.items():
            path = f"{prefix}.{re.sub(r'^(?:[0-9]+|F)[.][0-9]+$', '*', key)}"
            yield path
            yield from iter_key_paths(item, path)


class KeyRecorder:
    """Runs commands in `project` and collects `command: key path` lines."""

    def __init__(self, project):
        self.project = project
        self.lines = []

    def run_command(self, command, *arguments, **options):
        payload = self.project.run_json(*command.split(), *arguments, **options)
        self.lines += (f"{command}: {path}" for path in iter_key_paths(payload))
        return payload


def test_build_command_keys_match_snapshot(billing):
    recorder = KeyRecorder(billing)
    recorder.run_command("done", "1.1", expected_status=1)
    recorder.run_command("gate", expected_status=1)
    recorder.run_command("audit --run")
    billing.implement_phase(1)
    billing.write_file("unplanned.txt", "a\n")  # Gives `done` and `close` a finding.
    recorder.run_command("done", "1.1")
    recorder.run_command("done", "1.2")
    recorder.run_command("block", "2.2", "--reason", "Needs a key")
    for command in ("status", "next", "prompt", "audit"):
        recorder.run_command(command)
    recorder.run_command("reopen", "2.2")
    recorder.run_command("note", "The API returns cents")
    billing.implement_phase(2)
    billing.complete_steps(phase="2")
    billing.implement_phase(3)
    billing.complete_steps(phase="3")
    recorder.run_command("close")
    recorder.run_command("status")
    recorder.run_command("done", expected_status=2)
    assert_matches_snapshot("json_build", recorder.lines)


def test_planning_command_keys_match_snapshot(project):
    recorder = KeyRecorder(project)
    steps = [{"action": "create", "path": name} for name in ("a.txt", "b.txt")]
    gates = [{"command": "test -s a.txt"}, {"title": "Looks right", "kind": "manual"}]
    plan = {"title": "Demo", "phases": [{"title": "Work", "steps": steps, "gates": gates}]}
    recorder.run_command("plan --dry-run", "-", stdin=json.dumps(plan))
    recorder.run_command("plan", "-", stdin=json.dumps(plan), expected_status=None)
    steps.append({"action": "create", "path": "c.txt"})
    amend_options = ("-", "--yes", "--reason", "Add c")
    recorder.run_command("amend", *amend_options, stdin=json.dumps(plan), expected_status=None)
    recorder.run_command("add", "d.txt", "--change", "Add d")
    recorder.run_command("drop", "1.2", "--reason", "Not needed")
    recorder.run_command("approve", "--yes", "--reason", "Not needed")
    project.write_file("a.txt", "a\n")
    _, output = project.run_in_terminal("signoff", "1.2", "--json", answer="y")
    payload = json.loads(output[output.index("{") : output.rindex("}") + 1])
    recorder.lines += (f"signoff: {path}" for path in iter_key_paths(payload))
    recorder.run_command("verify", expected_status=1)
    assert_matches_snapshot("json_plan", recorder.lines)


def test_agent_command_keys_match_snapshot(planned):
    recorder = KeyRecorder(planned)
    steps = [{"action": "create", "path": "a.txt"}]
    planned.create_build(
        {"phases": [{"title": "A", "steps": steps, "gates": [{"command": "cat a.txt"}]}]}
    )
    planned.write_file("../critic.py", "import sys; sys.stdin.read(); print('{\"findings\": []}')")
    recorder.run_command("review", "--command", f"{sys.executable} ../critic.py")
    recorder.run_command("run", "--attempts", "1", "--command", "cat >/dev/null", expected_status=1)
    # The unplanned file gives `run` and `verify` a finding.
    recorder.run_command("run", "--command", "sh -c 'cat >/dev/null; echo a | tee a.txt b.txt'")
    recorder.run_command("review", "--diff", "--command", f"{sys.executable} ../critic.py")
    recorder.run_command("verify --deep")
    recorder.run_command("init", "--agent", "claude")
    recorder.run_command("doctor", expected_status=None)
    assert_matches_snapshot("json_agents", recorder.lines)


def test_demo_keys_match_snapshot(project, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    recorder = KeyRecorder(project)
    recorder.run_command("demo")
    assert_matches_snapshot("json_demo", recorder.lines)


def test_session_command_keys_match_snapshot(project):
    recorder = KeyRecorder(project)
    recorder.run_command("memory init")
    project.write_file("chat.jsonl", "".join(f"{json.dumps(record)}\n" for record in TRANSCRIPT))
    recorder.run_command("session import", "chat.jsonl", "--title", "Decimal")
    path = recorder.run_command("session new", "Refunds", "Why Decimal and cents")["path"]
    recorder.run_command("session go", "How do refunds round?")
    recorder.run_command("session say", "They round down.")
    recorder.run_command("session checkpoint", "Next: test the rounding.")
    recorder.run_command("session current")
    recorder.run_command("session reanimate", path)
    recorder.run_command("session summarize", "--offline")
    recorder.run_command("recall", "refunds")
    assert_matches_snapshot("json_sessions", recorder.lines)


def test_memory_command_keys_match_snapshot(project, tmp_path):
    recorder = KeyRecorder(project)
    project.run_scaffold("memory", "init")
    recorder.run_command("flush", "-", "--offline", stdin=SUMMARY)
    recorder.run_command("boot")
    recorder.run_command("reflect", "--offline")
    recorder.run_command("reflect propose", "-", stdin='{"proposals": []}')
    ids = [proposal["id"] for proposal in recorder.run_command("reflect list")["proposals"]]
    recorder.run_command("reflect approve", ids[0])
    recorder.run_command("reflect reject", ids[1])
    recorder.run_command("reflect edit", ids[2], "Staging is reset weekly")
    (tmp_path / "vault").mkdir()
    vault_option = ("--vault", str(tmp_path / "vault"))
    for _ in range(2):
        recorder.run_command("vault log", "-", *vault_option, stdin=SUMMARY)
    recorder.run_command("vault digest", *vault_option)
    candidate_id = recorder.run_command("vault promote", *vault_option)[0]["id"]
    recorder.run_command(
        "vault promote", "Money", "--pick", candidate_id, "--offline", *vault_option
    )
    assert_matches_snapshot("json_memory", recorder.lines)


def test_every_json_command_has_a_snapshot():
    snapshot_text = "".join(path.read_text() for path in SNAPSHOT_DIRECTORY.glob("json_*.txt"))
    pinned_commands = set(re.findall(r"(?m)^([a-z ]+):", snapshot_text))
    json_commands = {
        " ".join(argv[1:])
        for argv, command in iter_commands()
        if any("--json" in option.opts and not option.hidden for option in command.params)
    }
    assert json_commands - pinned_commands == set()
