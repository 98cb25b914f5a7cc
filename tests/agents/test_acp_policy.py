import shlex

import pytest
from acp.schema import ToolCallUpdate
from hypothesis import given
from hypothesis import strategies as st

from scaffold.agents.acp.policy import PermissionPolicy, ToolAction
from scaffold.agents.acp.tool_calls import extract_tool_action
from scaffold.agents.base import SessionRequest
from scaffold.agents.spec import AcpSpec

GATE_COMMANDS = ("pytest -q", 'test "$(cat a)" = 1', "cd web && make > out.txt", "cd web", "make")
REQUEST = SessionRequest("", 1, 1, 1, GATE_COMMANDS, ("scaffold note", "scaffold done"))


@pytest.fixture
def policy(tmp_path):
    (root := tmp_path / "project").mkdir()
    (root / "link").symlink_to(tmp_path)
    return PermissionPolicy(root, REQUEST)


@pytest.mark.parametrize(
    "command",
    [
        *GATE_COMMANDS,
        "pytest -q 2>&1 | tail -n 20",
        'test "$(cat a)" = 1 && scaffold done 1.1; scaffold done 1.2',
        "cd web && pytest -q >/dev/null",
        """scaffold note "Café: it's \\"so\\"; rm a" """,
        "scaffold note 'costs $5'",
        "mkdir -p src/a && mv old.py 'src/a/[id].py' && rm -f old.pyc",
        "git diff --stat",
        "ls -la\ngrep -rn 'a.*b' src",
    ],
)
def test_allowed_commands(policy, command):
    assert policy.allows(ToolAction("execute", command))


@pytest.mark.parametrize(
    "command",
    [
        "",
        "touch a",
        "pytest -q --pdb",
        "pytest -q && touch a",
        "pytest -q\ntouch a",
        "pytest -q & touch a",
        "pytest -q > a",
        "pytest -q >/dev/null --pdb",
        "pytest -q | sh",
        "(touch a)",
        "PATH=. scaffold done 1.1",
        "PATH=. ls",
        "scaffold notes",
        "scaffold approve --yes",
        'scaffold note "$(touch a)"',
        "scaffold note `touch a`",
        "scaffold note <(touch a)",
        "scaffold note 'unclosed",
        "cat <<EOF\n$(touch a)\nEOF",
        "rm -rf .",
        "rm -rf .git",
        "rm ../a",
        "rm link/a",
        "rm ~/a",
        "rm -r .*",
        "mv -t.. a",
        "cd .. && pytest -q",
        "cd && rm a",
        "cd .git; rm HEAD",
        "cat ../a",
        "git diff --output a",
        "git -c core.pager=sh log",
        "git commit -m a",
    ],
)
def test_refused_commands(policy, command):
    assert not policy.allows(ToolAction("execute", command))


@given(text=st.text("ab $`'\"\\;&|<>()\n#*", max_size=12))
def test_quoted_text_is_an_argument_and_never_hides_a_command(policy, text):
    command = f"scaffold note {shlex.quote(text)}"
    assert policy.allows(ToolAction("execute", command))
    assert not policy.allows(ToolAction("execute", f"{command}; touch a"))


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("src/new.py", True),
        (".github/workflows/ci.yml", True),
        (".gitignore", True),
        ("../a", False),
        ("link/a", False),
        (".git/hooks/pre-commit", False),
        (".GIT/config", False),
        (".claude/settings.local.json", False),
        (".mcp.json", False),
        ("a\0b", False),
    ],
)
def test_edits_stay_in_the_project(policy, path, expected):
    assert policy.allows(ToolAction("edit", paths=("a.py", path))) is expected


@pytest.mark.parametrize("kind", ["edit", "delete", "read", "fetch", "other", "switch_mode"])
def test_call_that_cannot_be_judged_is_refused(policy, kind):
    assert not policy.allows(ToolAction(kind))


def test_critic_may_only_read_files_without_secrets(tmp_path):
    policy = PermissionPolicy(tmp_path, REQUEST._replace(schema={}))
    assert policy.allows(ToolAction("read", paths=("a.py",)))
    assert not policy.allows(ToolAction("read", paths=(".env",)))
    assert not policy.allows(ToolAction("edit", paths=("a.py",)))
    assert not policy.allows(ToolAction("execute", "pytest -q"))


def test_working_directory_of_an_earlier_report_is_judged(policy):
    reports = [
        ToolCallUpdate(tool_call_id="1", kind="execute", raw_input={"workdir": ".."}),
        ToolCallUpdate(tool_call_id="1", raw_input={"command": "pytest -q"}),
    ]
    action = extract_tool_action(reports, AcpSpec())
    assert action == ToolAction("execute", "pytest -q", ("..",)) and not policy.allows(action)
