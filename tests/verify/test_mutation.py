import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from scaffold.core.errors import ScaffoldError
from scaffold.verify.verifier import verify_build
from tests.builds import PlannedProject, make_phase

RATE_ASSERTION = "import shop.prices as p; assert p.RATE == 2"
PYPROJECT = """[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"
[project]
name = "shop"
version = "1"
[tool.hatch.build]
dev-mode-dirs = ["src"]
"""


def get_mutation_results(project):
    return {
        result.path: result for result in verify_build(project.location, deep=True).mutation_results
    }


def build_and_revert(project, *gates, directory="src/", ignored=""):
    """Complete a build that changes RATE from 1 to 2, and return the result of reverting it."""
    path = f"{directory}shop/prices.py"
    project.write_file(".gitignore", f"__pycache__/\n{ignored}")
    project.write_file(f"{directory}shop/__init__.py", "")
    project.write_file(path, "RATE = 1\n")
    project.commit_all()
    project.create_build({"phases": [make_phase(f"modify {path}", gates=gates)]})
    project.write_file(path, "RATE = 2\n")
    assert project.complete_steps().ok
    return get_mutation_results(project)[path]


def snapshot_files(root):
    paths = (path for path in root.rglob("*") if path.is_file() and ".local" not in path.parts)
    return {path: path.read_bytes() for path in paths}


def install_editable(project, environment):
    """Build hatchling's editable wheel and unpack it into `environment` as an installer would."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
    project.write_file("pyproject.toml", PYPROJECT)
    project.write_file("src/shop/__init__.py", "")
    wheels = project.root.parent / "wheels"
    build_script = f"import hatchling.build as b; print(b.build_editable({str(wheels)!r}))"
    process = project.run_command(sys.executable, "-c", build_script)
    assert process.returncode == 0, process.stderr
    wheel = wheels / process.stdout.strip()
    (site,) = environment.glob("lib/*/site-packages")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)


def build_and_mutate(project, before, after, *gates, **options):
    """Complete a build from `before` to `after`, and return its verdict with `deep`."""
    for path, text in ({".gitignore": "__pycache__/\ntarget/\n*.lock\n"} | before).items():
        project.write_file(path, text)
    project.commit_all()
    steps = [f"{'modify' if path in before else 'create'} {path}" for path in after]
    project.create_build({"phases": [make_phase(*steps, gates=gates)]})
    for path, text in after.items():
        project.write_file(path, text)
    assert project.complete_steps(phase="1").ok
    return verify_build(project.location, deep=True, **options)


def get_outcomes(verdict):
    return {item.function or item.path: item.outcome for item in verdict.mutation_results}


def test_docs_and_tests_are_spared_and_a_deletion_is_undone(billing):
    verdict = verify_build(billing.complete_phases().location, deep=True)
    outcomes = {result.path: result.outcome for result in verdict.mutation_results}
    assert outcomes["billing/money.py"] == "noticed"
    assert outcomes["billing/legacy.py"] == "not noticed"
    assert not [path for path in outcomes if path.startswith(("README", "tests/"))]
    assert verdict.ok


PYTHON_MODULE = '''"""Prices in €."""
from __future__ import annotations
import functools

def unchanged(): return 1

class Cart:
    def total(self, prices) -> int:
        """Sum — of the prices."""
        return sum(prices)

def label(cents) -> str: return f"{cents}c"

async def stream():
    yield 1

@functools.cache
def get_rate() -> int:
    return 5

def unused():
    return 2
'''


def test_pytest_names_the_functions_that_no_test_checks(planned):
    after = {
        "shop.py": PYTHON_MODULE,
        "test_a.py": "from shop import *\ndef test_a():\n"
        "    assert Cart().total([2]) == 2 and label(get_rate()) is not None\n",
        # The cache hides this test's use of `get_rate` from call tracing.
        "test_b.py": "from shop import *\ndef test_b():\n    assert get_rate() == 5\n",
    }
    before = {"shop.py": "def unchanged():\n    return 1\n"}
    verdict = build_and_mutate(planned, before, after, f"{sys.executable} -m pytest -q")
    assert get_outcomes(verdict) == {
        "Cart.total": "noticed",
        "get_rate": "noticed",
        **dict.fromkeys(("label", "stream", "unused"), "not noticed"),
    }
    (finding,) = (item for item in verdict.findings if item.rule == "change-not-noticed")
    assert (finding.severity, finding.line) == ("warning", 12)
    assert finding.message.endswith("(tried 1.1): `label`, `stream` and `unused`.")


@pytest.mark.skipif(not shutil.which("node"), reason="needs node")
def test_javascript_functions_are_mutated_through_a_workspace_link(planned):
    planned.write_file("node_modules/.keep", "")
    (planned.root / "node_modules/shop").symlink_to(planned.root / "packages/shop")
    after = {
        "packages/shop/index.js": "exports.tax = (c) => c / 5;\nconst log = (c) => ({ c });\n"
        "exports.Cart = class Cart extends Array { constructor() { super(); this.open = log(1) } }",
        "a.test.js": "const shop = require('shop'); new shop.Cart();\n"
        "require('node:test')('tax', () => require('assert').equal(shop.tax(10), 2));",
    }
    verdict = build_and_mutate(planned, {".gitignore": "node_modules/"}, after, "node a.test.js")
    assert get_outcomes(verdict) == {
        "exports.tax": "noticed",
        "log": "not noticed",
        "Cart.constructor": "not noticed",
    }


def test_a_linter_that_rejects_the_inserted_code_is_no_evidence(planned):
    after = {"shop.py": "def tax(cents: int) -> complex:\n    return cents / 5\n"}
    gate = f"{sys.executable} -m mypy --cache-dir=/dev/null --no-site-packages --version"
    gate += " && ! grep -q None shop.py && python3 -c 'import shop'"
    verdict = build_and_mutate(planned, {}, after, {"command": gate, "kind": "e2e"})
    assert "failed on the inserted code" in verdict.mutation_results[0].reason


def test_edits_outside_functions_are_bisected(planned):
    before, after = (dict.fromkeys(("a.py", "b.py", "c.py"), f"RATE = {n}\n") for n in "12")
    verdict = build_and_mutate(planned, before, after, "grep -q 2 b.py")
    assert get_outcomes(verdict) == {
        "a.py": "not noticed",
        "b.py": "noticed",
        "c.py": "not noticed",
    }


def test_the_budget_lists_what_was_not_tried(planned):
    after = {"shop.py": "def tax(cents):\n    return cents / 5\n"}
    verdict = build_and_mutate(planned, {}, after, "test -s shop.py", deep_budget_seconds=1e-6)
    assert get_outcomes(verdict) == {"tax": "inconclusive"}
    assert "not tried within the budget" in verdict.mutation_results[0].reason
    assert verdict.checks[-1].state == "not checked"


def test_gates_that_share_a_resource_do_not_overlap(planned, monkeypatch):
    monkeypatch.setattr("scaffold.verify.mutation.tester._SECONDS_PER_WORKER", 0.01)
    lock = planned.root.parent / "lock"
    after = {"shop.py": "def one():\n    return 1\ndef two():\n    return 2\n"}
    verdict = build_and_mutate(planned, {}, after, f"mkdir '{lock}' && sleep 0.3 && rmdir '{lock}'")
    assert get_outcomes(verdict) == {"one": "not noticed", "two": "not noticed"}


def test_a_change_that_no_gate_notices_is_a_warning(planned):
    assert build_and_revert(planned, "test -s src/shop/prices.py").outcome == "not noticed"
    report = planned.run_json("verify", "--deep")
    assert ("change-not-noticed", "warning", "src/shop/prices.py") in {
        (result["rule"], result["severity"], result["path"]) for result in report["findings"]
    }


def test_bytecode_from_the_control_does_not_hide_a_change_of_the_same_size(planned):
    assert (
        build_and_revert(planned, f"cd src && python3 -c '{RATE_ASSERTION}'").outcome == "noticed"
    )


def test_one_gate_may_build_for_the_next(planned):
    gates = ("mkdir -p out && cp src/shop/prices.py out/", "grep -q 2 out/prices.py")
    assert build_and_revert(planned, *gates, ignored="out/").gate_ids == ("1.2",)


def test_stale_build_output_fails_the_control(planned):
    planned.write_file("out/prices.py", "RATE = 2\n")
    result = build_and_revert(planned, "grep -q 2 out/prices.py", ignored="out/")
    assert result.outcome == "inconclusive"
    assert "control failed" in result.reason and "out/" in result.reason


def test_committed_build_output_is_inconclusive(planned):
    planned.write_file("dist/prices.py", "RATE = 2\n")
    assert "stale build output" in build_and_revert(planned, "grep -q 2 dist/prices.py").reason


@pytest.mark.parametrize("environment_path", [".venv", "../elsewhere"])
def test_an_editable_install_is_conclusive(planned, monkeypatch, environment_path):
    environment = (planned.root / environment_path).resolve()
    install_editable(planned, environment)
    monkeypatch.setenv("PATH", f"{environment}/bin:{os.environ['PATH']}")
    result = build_and_revert(planned, f"python3 -c '{RATE_ASSERTION}'", ignored=".venv/")
    assert result.outcome == "noticed"


def test_an_editable_install_that_cannot_be_redirected_is_inconclusive(planned, monkeypatch):
    install_editable(planned, planned.root.parent / "elsewhere")
    monkeypatch.setenv("PATH", f"{planned.root.parent}/elsewhere/bin:{os.environ['PATH']}")
    gate = f"PYTHONPATH=lib python3 -c '{RATE_ASSERTION}'"
    assert "editable install" in build_and_revert(planned, gate).reason


def test_editable_install_shadowed_by_sandbox_is_conclusive(planned):
    install_editable(planned, planned.root / ".venv")
    gate = "PYTHONPATH=src .venv/bin/python -c 'import shop.prices'"
    assert build_and_revert(planned, gate, ignored=".venv/").outcome == "not noticed"


def test_pythonpath_into_the_real_tree_is_redirected(planned, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", f"/nowhere:{planned.root}/src")
    assert build_and_revert(planned, f"python3 -c '{RATE_ASSERTION}'").outcome == "noticed"


def test_an_absolute_path_in_a_script_is_inconclusive(planned):
    planned.write_file("check.sh", f"grep -q 2 '{planned.root}/src/shop/prices.py'")
    assert "absolute path" in build_and_revert(planned, "bash check.sh").reason


def test_an_absolute_path_in_a_planned_gate_is_made_relative_and_is_conclusive(planned):
    command = f"grep -q 2 '{planned.root}/src/shop/prices.py'"
    assert build_and_revert(planned, command).outcome == "noticed"


def test_a_gate_that_installs_is_not_rerun(planned):
    planned.write_file("Makefile", "install:\n\t@pwd >> ../installed\n")
    assert "runs an install command" in build_and_revert(planned, "make install").reason
    assert set(planned.read_file("../installed").splitlines()) == {str(planned.root)}


def test_sandbox_has_dependencies_and_isolates_writes(planned):
    planned.write_file("node_modules/dep/index.js", "one\n")
    (planned.root / "node_modules/shop").symlink_to(planned.root / "src/shop")
    mutating_commands = (
        "echo two >> node_modules/dep/index.js; git tag -f moved; git add -A; touch ../x"
    )
    planned.write_file("check.sh", f"case $PWD in *scaffold-sandbox*) {mutating_commands};; esac\n")
    gate = "bash check.sh && grep -q one node_modules/dep/index.js"
    result = build_and_revert(
        planned, gate, "grep -q 2 node_modules/shop/prices.py", ignored="node_modules/"
    )
    assert (result.outcome, result.gate_ids) == ("noticed", ("1.2",))
    before = snapshot_files(planned.root.parent)
    get_mutation_results(planned)
    assert snapshot_files(planned.root.parent) == before


def test_sandbox_has_sibling_packages_and_git(project):
    project.write_file("shared/expected", "RATE = 2\n")
    package = PlannedProject(project.root / "packages/a", git=False)
    gates = ("git grep -q RATE -- src", "cmp ../../shared/expected src/shop/prices.py")
    assert build_and_revert(package, *gates).gate_ids == ("1.2",)


def test_a_large_binary_file_and_a_mode_are_restored(planned):
    planned.write_file("logo", b"\0old" * 9_000)
    planned.write_file("go.sh", "exit 0\n")
    planned.commit_all()
    gates = ["test $(wc -c < logo) = 36000", "grep -q new logo", "test -x go.sh"]
    planned.create_build({"phases": [make_phase("modify logo", "modify go.sh", gates=gates)]})
    planned.write_file("logo", b"\0new" * 9_000)
    (planned.root / "go.sh").chmod(0o755)
    assert {path: result.gate_ids for path, result in get_mutation_results(planned).items()} == {
        "logo": ("1.2",),
        "go.sh": ("1.3",),
    }


def test_deep_rejects_git_environment_overrides(billing, monkeypatch):
    billing.complete_phases()
    monkeypatch.setenv("GIT_INDEX_FILE", str(billing.root / ".git/index"))
    with pytest.raises(ScaffoldError, match="GIT_INDEX_FILE"):
        get_mutation_results(billing)


@pytest.mark.parametrize("checkout", ["worktree", "shallow"])
def test_other_kinds_of_checkout_are_copied(project, checkout):
    project.commit_all()
    other = project.root.parent / "other"
    if checkout == "worktree":
        project.run_git("worktree", "add", "-q", "--detach", str(other))
    else:
        project.run_git("clone", "-q", "--depth=1", project.root.as_uri(), str(other))
    gates = ("git cat-file -e HEAD:src/shop/prices.py", "! git diff --quiet HEAD -- src")
    assert build_and_revert(PlannedProject(other, git=False), *gates).gate_ids == ("1.2",)
