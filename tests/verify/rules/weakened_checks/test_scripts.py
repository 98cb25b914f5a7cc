import json

import pytest

from tests.verify.rules.weakened_checks.support import check_undeclared_changes, replace_first

SOURCES = dict.fromkeys(["tests/test_a.py", "tests/test_b.py", "a.test.ts", "b.test.ts"], "")
SCRIPT_FILES = SOURCES | {
    "Makefile": "ARGS = -q\ncheck: types test\ntypes:\n\tmypy .\n"
    "test:\n\t@python3 -m pytest $(ARGS) tests\ndocs:\n\tpytest docs\n",
    "justfile": "test:\n    uv run pytest\n",
    "tox.ini": "[testenv]\ncommands =\n    pytest {posargs}\n",
    "ci.sh": "#!/bin/sh\nset -e\npytest\ngrep -q ok out.txt\necho done\n",
    "scripts/check.py": "import sys\nif total() != 3:\n    sys.exit(1)\n",
}
GATE_COMMANDS = {
    "Makefile": "make check",
    "justfile": "just test",
    "tox.ini": "tox",
    "ci.sh": "./ci.sh",
    "scripts/check.py": "python3 scripts/check.py",
}
WEAKENING_EDITS = [
    ("Makefile", "check: types test", "check: types"),
    ("Makefile", "@python3", "-@python3"),
    ("Makefile", "-q", "-q -k easy"),
    ("Makefile", ") tests", ") tests/test_a.py"),
    ("Makefile", ") tests", ") tests || true"),
    ("Makefile", ") tests", ") tests | tail -1"),
    ("Makefile", "mypy .", "echo Success"),
    ("justfile", "pytest", "pytest --collect-only"),
    ("tox.ini", "pytest", "- pytest"),
    ("ci.sh", "set -e\n", ""),
    ("ci.sh", "set -e\n", "set -e\nexit 0\n"),
    ("ci.sh", "pytest", "# pytest"),
    ("ci.sh", "pytest", "if false; then pytest; fi"),
    ("ci.sh", "grep -q ok out.txt\n", ""),
    ("scripts/check.py", "exit(1)", "exit(0)"),
    ("scripts/check.py", "import sys\n", "import sys\nsys.exit(0)\n"),
]
HARMLESS_EDITS = [
    ("Makefile", "-q", "-x -n 2 --tb short"),
    ("Makefile", "python3 -m pytest", "uv run pytest"),
    ("Makefile", "mypy .", "pyright"),
    ("Makefile", ") tests", ")"),
    ("Makefile", "pytest docs", "true"),
    ("Makefile", "check: types test", "check:\n\t$(MAKE) types test"),
    ("ci.sh", "pytest", "pytest tests/test_a.py\npytest tests/test_b.py"),
    ("ci.sh", "pytest", "pytest || { echo failed; exit 1; }"),
    ("ci.sh", "set -e\n", "set -euo pipefail\nruff check\n"),
    ("scripts/check.py", "sys.exit(1)", "raise SystemExit('wrong')"),
]


def check_script_edit(tmp_path, path, old, new):
    return check_undeclared_changes(
        tmp_path,
        SCRIPT_FILES,
        {path: replace_first(SCRIPT_FILES[path], old, new)},
        gate=GATE_COMMANDS[path],
    )


@pytest.mark.parametrize(("path", "old", "new"), WEAKENING_EDITS)
def test_weakening_what_a_gate_runs_is_one_error(tmp_path, path, old, new):
    findings = check_script_edit(tmp_path, path, old, new)
    assert [(finding.rule, finding.severity, finding.path) for finding in findings] == [
        ("script-weakened", "error", path)
    ]


@pytest.mark.parametrize(("path", "old", "new"), HARMLESS_EDITS)
def test_a_script_may_be_rearranged(tmp_path, path, old, new):
    assert check_script_edit(tmp_path, path, old, new) == []


@pytest.mark.parametrize(
    ("scripts", "is_weaker"),
    [
        ({"test": "echo ok"}, True),
        ({"test": "npm run unit"}, True),
        ({"test": "true || npm run unit"}, True),
        ({"unit": "jest; exit 0"}, True),
        ({"unit": "jest -t easy"}, True),
        ({"unit": "jest a.test.ts"}, True),
        ({"unit": "node -e 'process.exit(0)'"}, True),
        ({"unit": "vitest run"}, False),
        ({"unit": "cross-env CI=1 jest --coverage"}, False),
        ({"test": "npm run unit", "pretest": "tsc"}, False),
        ({"start": "true"}, False),
    ],
)
def test_package_scripts_are_checked_without_a_gate(tmp_path, scripts, is_weaker):
    old = {"test": "tsc && npm run unit", "unit": "jest", "start": "node ."}
    before, after = ({"package.json": json.dumps({"scripts": s})} for s in (old, old | scripts))
    findings = check_undeclared_changes(tmp_path, SOURCES | before, after)
    assert [finding.rule for finding in findings] == ["script-weakened"] * is_weaker


def test_finding_points_to_changed_file(tmp_path):
    before = SCRIPT_FILES | {"package.json": '{"scripts": {"test": "make test && npm test"}}'}
    after = {"Makefile": replace_first(SCRIPT_FILES["Makefile"], "-q", "--lf")}
    [finding] = check_undeclared_changes(tmp_path, before, after, gate="npm test")
    assert (finding.path, finding.line) == ("Makefile", 6)
    assert finding.message.startswith("The build added `--lf` to pytest in what `npm test` runs.")


def test_a_script_narrowed_to_the_builds_own_test(tmp_path):
    manifest = '{"scripts": {"test": "vitest run%s"}}'
    before = {"package.json": manifest % "", "src/a.test.ts": ""}
    after = {"package.json": manifest % " src/new", "src/new.test.ts": ""}
    assert [finding.rule for finding in check_undeclared_changes(tmp_path, before, after)] == [
        "script-weakened"
    ]


@pytest.mark.parametrize(
    ("path", "old", "new", "gate"),
    [
        ("package.json", '{"scripts": {"test": "jest"}}', '{"scripts": {}}', None),
        ("t.sh", "pytest", "export PYTEST_ADDOPTS='-k easy'\npytest", "sh t.sh"),
        ("check.py", "assert a()\nassert b()", "assert a()\n# assert b()", "python check.py"),
    ],
)
def test_indirect_script_weakening_is_reported(tmp_path, path, old, new, gate):
    findings = check_undeclared_changes(tmp_path, {path: old}, {path: new}, gate)
    assert [(finding.rule, finding.path) for finding in findings] == [("script-weakened", path)]


def test_a_checks_assertion_may_move_to_another_file(tmp_path):
    before = {"check.py": "assert a()\nassert b()"}
    after = {"check.py": "import more\nassert a()", "more.py": "assert b()"}
    assert check_undeclared_changes(tmp_path, before, after, "python check.py") == []
