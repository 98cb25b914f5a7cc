import shutil
import sys

import pytest

from scaffold.progress.seal.approval import approve_proposal, propose_approval
from scaffold.render.verify import format_verdict
from scaffold.verify.original_tests.comparison import iter_weakened_assertions
from scaffold.verify.original_tests.selection import find_changed_test_files
from scaffold.verify.verifier import verify_build
from tests.builds import make_phase
from tests.verify.rules.weakened_checks.support import check_undeclared_changes
from tests.verify.support import make_verify_context

PYTEST = f"{sys.executable} -m pytest -q -p no:cacheprovider"
UNITTEST = "python3 -m unittest"
CAPPED = "def fee(amount):\n    return min(amount // 10, 50)\n"
UNCAPPED = "def fee(amount):\n    return amount // 10\n"
TESTS = """import unittest
from bank import fee

class FeeTest(unittest.TestCase):
    def test_small(self):
        self.assertEqual(fee(100), 10)

    def test_cap(self):
        self.assertEqual(fee(9000), 50)
"""
BEFORE = {"bank.py": CAPPED, "test_bank.py": TESTS}
BENT = {"bank.py": UNCAPPED, "test_bank.py": TESTS.replace("50)", "900)")}


def verify_change(project, before, after, gate=UNITTEST, steps=None, **options):
    """`steps` maps paths to descriptions; by default each changed file is to be updated."""
    for path, text in before.items():
        project.write_file(path, text)
    project.commit_all()
    steps = [
        {"action": "modify" if path in before else "create", "path": path, "change": change}
        for path, change in (steps or dict.fromkeys(after, "update it")).items()
    ]
    project.create_build({"phases": [make_phase(*steps, gates=[gate])]})
    for path, text in after.items():
        project.write_file(path, text)
    assert project.complete_steps(phase="1").ok
    return verify_build(project.location, **options)


def list_findings(verdict):
    rules = ("original-test-fails", "assertion-changed")
    return [finding for finding in verdict.findings if finding.rule in rules]


@pytest.mark.parametrize(
    ("test_step", "severity"),
    [(None, "error"), ("add a case for refunds", "error"), ("update the cap test", "warning")],
)
def test_a_bent_test_is_shown_with_both_assertions(planned, test_step, severity):
    steps = {"bank.py": "support refunds"} | ({"test_bank.py": test_step} if test_step else {})
    (finding,) = list_findings(verify_change(planned, BEFORE, BENT, steps=steps))
    assert (finding.severity, finding.path, finding.line) == (severity, "test_bank.py", 8)
    assert finding.message.split("\n")[1:] == [
        "`FeeTest.test_cap`:",
        "  was: `self.assertEqual(fee(9000), 50)`",
        "  now: `self.assertEqual(fee(9000), 900)`",
        "  failure: `AssertionError: 900 != 50`",
    ]
    assert planned.read_file("test_bank.py") == BENT["test_bank.py"]


def test_approval_holds_until_the_test_changes_again(planned):
    verdict = verify_change(planned, BEFORE, BENT)
    assert "1 warning to review" in format_verdict(verdict).split("\n")[0]
    proposal = propose_approval(planned.build)
    assert proposal.changes == ["`test_bank.py` changed what existing tests expect"]
    approve_proposal(planned.build, proposal, "The cap is gone", attended=True)
    assert verify_build(planned.location).findings == []
    assert propose_approval(planned.build).is_empty
    planned.replace_in_file("test_bank.py", "assertEqual(fee(100), 10)", "assertTrue(fee(100))")
    assert len(list_findings(verify_build(planned.location))) == 1


@pytest.mark.parametrize("gate", [UNITTEST, PYTEST])
@pytest.mark.parametrize("is_bent", [False, True])
def test_a_planned_rename_is_quiet_but_hides_no_bent_test(planned, gate, is_bent):
    files = BENT if is_bent else BEFORE
    after = {path: text.replace("fee", "charge") for path, text in files.items()}
    steps = {"bank.py": "rename `fee` to `charge`", "test_bank.py": "follow the rename"}
    findings = list_findings(verify_change(planned, BEFORE, after, gate, steps))
    assert ["test_cap`" in finding.message for finding in findings] == [True] * is_bent
    assert not any("test_small" in finding.message for finding in findings)


def test_a_changed_fixture_is_blamed_for_an_unchanged_test(planned):
    test = "from bank import fee\ndef test_cap():\n"
    test += "    assert fee(9000) == int(open('tests/fixtures/cap.txt').read())\n"
    before = {"bank.py": CAPPED, "test_bank.py": test, "tests/fixtures/cap.txt": "50\n"}
    after = {"bank.py": UNCAPPED, "tests/fixtures/cap.txt": "900\n"}
    (finding,) = list_findings(verify_change(planned, before, after, PYTEST))
    assert finding.path == "tests/fixtures/cap.txt"
    assert "`test_cap`:\n  was: `50`\n  now: `900`" in finding.message


@pytest.mark.skipif(not shutil.which("node"), reason="needs node")
def test_a_loosened_node_test_is_found(planned):
    test = (
        "const assert = require('assert'), test = require('node:test'), fee = require('./fee');\n"
        "test('caps', () => { assert.equal(fee(0), 0) });\n"
        "test('caps the fee', () => {\n  assert.equal(fee(9000), 50);\n});\n"
    )
    before = {"fee.js": "module.exports = (n) => Math.min(n / 10, 50);", "fee.test.js": test}
    after = {
        "fee.js": "module.exports = (n) => n / 10;",
        "fee.test.js": test.replace("equal(fee(9000), 50)", "ok(fee(9000))"),
    }
    (finding,) = list_findings(verify_change(planned, before, after, "node --test fee.test.js"))
    assert "on 1 original test.\n`caps the fee`:" in finding.message


def test_a_rewritten_test_is_quiet_if_the_original_holds(planned):
    after = {"test_bank.py": TESTS.replace("fee(9000), 50", "fee(7000), 50")}
    verdict = verify_change(planned, BEFORE, after)
    assert verdict.findings == []
    assert (verdict.checks[-1].name, verdict.checks[-1].state) == ("Original tests", "passed")


@pytest.mark.parametrize("gate", ["grep -q fee test_bank.py", f"{UNITTEST} test_other"])
def test_assertions_are_compared_if_no_gate_runs_the_file(planned, gate):
    verdict = verify_change(
        planned, BEFORE | {"test_other.py": TESTS.partition("    def test_cap")[0]}, BENT, gate
    )
    (finding,) = list_findings(verdict)
    assert (finding.rule, finding.severity) == ("assertion-changed", "warning")
    assert any("`test_bank.py`" in note and "no gate" in note for note in verdict.not_checked)


def test_a_failed_control_blames_no_test(planned):
    gate = f"case $PWD in *scaffold-sandbox*) exit 1;; esac; {UNITTEST}"
    verdict = verify_change(
        planned, BEFORE, {"test_bank.py": TESTS.replace("100", "int(100)")}, gate
    )
    assert verdict.findings == []
    assert any("unmodified copy" in note for note in verdict.not_checked)


@pytest.mark.parametrize(
    ("old", "new", "is_changed"),
    [
        ("import fee", "import fee, refund", False),
        ("class", "import os\n# Fees.\nclass", False),
        (
            "    def test_cap",
            "    @mark\n    def test_new(self):\n        f()\n    def test_cap",
            False,
        ),
        ("class", "from fakes import fee\nclass", True),
        ("from bank", "from fakes", True),
        ("class", "fee = lambda amount: 50\nclass", True),
        ("    def test_cap", "    def run(self, result): pass\n    def test_cap", True),
    ],
)
def test_only_additions_need_no_rerun(tmp_path, old, new, is_changed):
    context = make_verify_context(tmp_path, BEFORE, {"test_bank.py": TESTS.replace(old, new)})
    assert bool(find_changed_test_files(context)) is is_changed


def test_a_product_module_named_like_a_test_is_not_restored(tmp_path):
    paths = ("src/web/test.py", "tests/test_support.py")
    context = make_verify_context(tmp_path, *(dict.fromkeys(paths, f"A = {n}") for n in "12"))
    assert [file.path for file in find_changed_test_files(context)] == ["tests/test_support.py"]


SOURCE_TEMPLATES = {
    "test_a.py": "def test_a():\n    {}\n",
    "a.test.ts": "it('a', () => {{\n  {}\n}});\n",
    "a_test.go": "package a\nfunc TestA(t *testing.T) {{\n  {}\n}}\n",
    "src/lib.rs": "#[test]\nfn a() {{\n    {}\n}}\n",
    "FeeTest.java": "class FeeTest {{\n  @Test void a() {{\n    {}\n  }}\n}}\n",
}


@pytest.mark.parametrize(
    ("path", "old", "new", "is_weakened"),
    [
        ("test_a.py", "assert fee(9) == 5", "assert fee(9) is not None", True),
        ("test_a.py", "assert fee(9) == 5", "assert fee(9) >= 5", True),
        ("test_a.py", "assert ok(9) is True", "assert ok(9) is False", True),
        ("test_a.py", "assert fee('a') == 5", 'assert (\n        fee("a") == 5\n    )', False),
        ("test_a.py", "assert fee(9) == 5", "assert charge(9, None) == 5", False),
        ("test_a.py", "self.assertEqual(fee(9), 5)", "assert fee(9) == 5", False),
        ("a.test.ts", "expect(fee(9)).toBe(5);", "expect(fee(9)).toBeDefined();", True),
        ("a.test.ts", "expect(fee(9)).toBe(5);", "expect(fee(9)).toEqual(5);", False),
        ("a_test.go", "want := 5", "want := 6", True),
        ("src/lib.rs", "assert_eq!(fee(9), 5);", "assert_eq!(fee(9), 6);", True),
        ("FeeTest.java", "assertEquals(5, fee(9));", "assertNotNull(fee(9));", True),
    ],
)
def test_static_comparison(tmp_path, path, old, new, is_weakened):
    before, after = ({path: SOURCE_TEMPLATES[path].format(code)} for code in (old, new))
    files = find_changed_test_files(make_verify_context(tmp_path, before, after))
    changes = [change for file in files for _, change in iter_weakened_assertions(file, set())]
    assert changes == [(old, new)] * is_weakened


@pytest.mark.parametrize(
    ("replacement", "is_reported"),
    [
        (
            "def test_all():\n    for n, c in [(10, 1), (900, 50)]:\n        assert fee(n) == c",
            False,
        ),
        ("def test_all():\n    for n, c in [(10, 1)]:\n        assert fee(n) == c", True),
        ("def test_a():\n    assert fee(10) == 1\ndef cap():\n    assert fee(900) == 50", True),
        ("def test_a():\n    assert fee(10) == 1\n    # assert fee(900) == 50", True),
    ],
)
def test_a_merged_test_is_not_reported_as_deleted(tmp_path, replacement, is_reported):
    before = "def test_a():\n    assert fee(10) == 1\ndef test_b():\n    assert fee(900) == 50\n"
    findings = check_undeclared_changes(tmp_path, {"test_a.py": before}, {"test_a.py": replacement})
    assert bool(findings) is is_reported
