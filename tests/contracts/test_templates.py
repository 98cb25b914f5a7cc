"""Users override templates by path, and their overrides read the released variables."""

import json

import pytest
from jinja2 import Environment, meta, nodes

from tests.support import REPOSITORY_ROOT

TEMPLATE_DIRECTORY = REPOSITORY_ROOT / "playbooks/templates"
# The variables and `.attributes` that each template reads. Templates render with undefined names
# as errors, so a name that a built-in template reads is also available to an override.
TEMPLATE_VARIABLES = {
    "agents/codex.rules": (""),
    "agents/codex.toml": ("asking"),
    "agents/guide.md": ("has_skills"),
    "documents/BUILD.md": (
        "contained copied final_gates phases plan proofs .action .context .decisions .details "
        ".goal .gotchas .id .line .non_goals .path .pattern .reason .rows .subject .text "
        ".title .unplaced"
    ),
    "documents/CHECKLIST.md": (
        "expectations final_gates phases plan settings .check .command .description .gates "
        ".id .kind .output .pipe_to .title"
    ),
    "documents/PLAYBOOK.md": (
        "paths phases plan proofs .BUILD .CHECKLIST .PROGRESS .id .previtem .title"
    ),
    "documents/PROGRESS.md": ("inert marker phases plan .action .id .rows .status .subject .title"),
    "documents/kickoff.md": (
        "copied listed paths phase previous proof title .BUILD .gates .gotchas .id .pattern "
        ".rows .status .summary .title"
    ),
    "memory/closing.md": (""),
    "memory/files/HEARTBEAT.md": (""),
    "memory/files/MEMORY.md": ("path .decisions .infra .lessons .logs .people .sessions .threads"),
    "memory/files/RULES.md": ("path settings .SOUL .agent"),
    "memory/files/SOUL.md": (""),
    "memory/files/USER.md": (""),
    "memory/files/decisions.md": (""),
    "memory/files/infra.md": (""),
    "memory/files/lessons.md": (""),
    "memory/files/people.md": (""),
    "memory/files/threads.md": (""),
    "memory/knowledge_note.md": ("body front_matter links title unlinked"),
    "memory/pointer.md": ("path .RULES"),
    "memory/prompts/flush.md": (""),
    "memory/prompts/promote.md": (""),
    "memory/prompts/reflect.md": (""),
    "memory/prompts/summarize.md": (""),
    "memory/session.md": (
        "agent digest no_summary purpose source started title .date .items .line .path "
        ".reason .superseded .text"
    ),
    "memory/vault_note.md": ("date front_matter project sections .items"),
    "model/compare.md": ("plan source"),
    "model/draft.md": (""),
    "model/gaps.md": (""),
    "model/material.md": ("files source tooling unlisted .command .directory"),
    "model/repair.md": ("plan problems"),
    "review/critic.md": ("code lens"),
    "review/diff.md": ("diffs label reads_files spec steps .id .is_done .plain .summary .text"),
    "review/form.md": ("fault schema"),
    "review/material.md": (
        "code decisions gates spec .items .listing .message .path .plain .texts .unlisted"
    ),
    "review/revise.md": ("findings spec .fix .is_build .line .message .rule"),
    "review/system.md": (""),
    "run/turn.md": ("earlier failure kickoff notes undone .denied .ending"),
    "skills/audit.md": (""),
    "skills/memory/checkpoint.md": (""),
    "skills/memory/flush.md": (""),
    "skills/memory/go.md": (""),
    "skills/memory/promote.md": (""),
    "skills/memory/reanimate.md": (""),
    "skills/memory/recall.md": (""),
    "skills/memory/reflect.md": (""),
    "skills/memory/session.md": (""),
    "skills/memory/vault-log.md": (""),
    "skills/plan.md": (""),
    "skills/resume.md": (""),
    "skills/verify.md": (""),
}


def find_template_names(source):
    environment = Environment()
    environment.filters.update(dict.fromkeys(("code", "cell", "fence", "one_line"), str))
    syntax_tree = environment.parse(source)
    attributes = {f".{node.attr}" for node in syntax_tree.find_all(nodes.Getattr)}
    return meta.find_undeclared_variables(syntax_tree) | attributes


@pytest.mark.parametrize("path", TEMPLATE_VARIABLES)
def test_template_keeps_its_path_and_variables(path):
    names = find_template_names((TEMPLATE_DIRECTORY / path).read_text())
    assert set(TEMPLATE_VARIABLES[path].split()) <= names


def test_kickoff_override_reads_steps_and_gates(project):
    project.write_file(
        ".scaffold/playbooks/documents/kickoff.md",
        "{% set row, gate = phase.rows[0], proof[0] %}\n"
        "{{ [title, phase.id, row.summary, row.text, gate.check.command, copied(gate),"
        " expectations(gate.check) | last, settings(gate) | first] | join('; ') }}\n",
    )
    step = {"action": "create", "path": "a.py", "change": "Add it."}
    gate = {"command": "python3 a.py", "expect": {"tests": 2}, "timeout": 30}
    plan = {"title": "Demo", "phases": [{"title": "One", "steps": [step], "gates": [gate]}]}
    project.run_scaffold("plan", "-", "--offline", stdin=json.dumps(plan), expected_status=None)
    assert (
        "Demo; 1; create `a.py`; Add it.; python3 a.py; Gate 1.1: `python3 a.py`; "
        "Tests: at least 2; Timeout: 30s"
    ) in project.read_file("plans/PLAYBOOK_demo.md")


def test_memory_override_reads_settings_by_their_toml_keys(project):
    keys = ("folder", "sessions", "vault", "agent", "user", "wip_limit", "stale_days")
    template = ",".join("{{ settings." + key + " }}" for key in keys)
    project.write_file(".scaffold/playbooks/memory/files/SOUL.md", template)
    project.run_scaffold("memory", "init")
    assert project.read_file("memory/SOUL.md") == ",sessions,,Agent,User,5,14"
