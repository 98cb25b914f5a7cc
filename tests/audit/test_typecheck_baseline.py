import os
import shutil
from pathlib import Path

import pytest

from scaffold.languages.diagnostics import parse_diagnostics
from scaffold.progress.gate_runner import run_selected_gates
from scaffold.verify.verifier import verify_build
from tests.audit.test_preflight import get_preflight_severities, run_audit_with_gates
from tests.builds import make_phase
from tests.runner_programs import link_runners
from tests.support import REPOSITORY_ROOT

BASELINE_PATH = ".scaffold/demo/known-red.json"
TSC = REPOSITORY_ROOT / ".agents-bin/node_modules/typescript/bin/tsc"
CARGO = shutil.which("cargo")
RUSTUP = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))
OLD_DIAGNOSTIC = "a.py:3: error: Bad type  [misc]\n"


@pytest.fixture
def failing_typecheck(planned):
    """A planned project whose typecheck prints the file `said` and fails."""
    planned.write_file("Makefile", "typecheck:\n\t@cat said; exit 1\n")
    planned.write_file("said", OLD_DIAGNOSTIC)
    planned.write_file("a.py", "A = 1\n")
    planned.commit_all()
    planned.create_build({"phases": [make_phase("rename a.py b.py", "create c.py")]}, detect=True)
    return planned


def run_typecheck(project):
    (gate,) = [gate for gate in project.build.gates if gate.kind == "typecheck"]
    return run_selected_gates(project.build, [gate.id]).runs[0].result


def implement_steps(project, output=OLD_DIAGNOSTIC):
    (project.root / "a.py").rename(project.root / "b.py")
    project.write_file("c.py", "C = 1\n")
    project.write_file("said", output.replace("a.py", "b.py"))


def test_baseline_diagnostics_pass_done_and_verify_with_note(failing_typecheck):
    assert not run_typecheck(failing_typecheck).passed
    assert get_preflight_severities(failing_typecheck) == {"already-red": "warning"}
    implement_steps(failing_typecheck, OLD_DIAGNOSTIC.replace(":3:", ":40:"))
    assert failing_typecheck.complete_steps(phase="1").ok
    assert (
        "was failing before the build: 1 old diagnostic, none new"
        in failing_typecheck.run_scaffold("verify").stdout
    )


@pytest.mark.parametrize(
    "output",
    [
        OLD_DIAGNOSTIC + OLD_DIAGNOSTIC,
        OLD_DIAGNOSTIC.replace("a.py", "c.py"),
        OLD_DIAGNOSTIC.replace("Bad", "Worse"),
        "",
        "Segmentation fault\n",
        OLD_DIAGNOSTIC + "Traceback (most recent call last):\n",
        OLD_DIAGNOSTIC + "c.py says something unreadable\nFound 2 errors in 2 files\n",
    ],
)
def test_a_new_diagnostic_or_a_crash_fails(failing_typecheck, output):
    run_audit_with_gates(failing_typecheck)
    implement_steps(failing_typecheck, output)
    assert not run_typecheck(failing_typecheck).passed


def test_nothing_is_recorded_once_work_has_begun(failing_typecheck):
    implement_steps(failing_typecheck)
    assert run_audit_with_gates(failing_typecheck).work_begun
    assert not (failing_typecheck.root / BASELINE_PATH).exists()


def test_the_record_is_redacted(failing_typecheck):
    token = "ghp_" + "a1B2c3D4" * 4
    failing_typecheck.write_file("said", OLD_DIAGNOSTIC.replace("type", token))
    run_audit_with_gates(failing_typecheck)
    assert token not in failing_typecheck.read_file(BASELINE_PATH)
    assert run_typecheck(failing_typecheck).passed


def test_typecheck_listed_in_plan_gets_no_baseline(planned):
    planned.write_file("said", OLD_DIAGNOSTIC)
    gate = {"command": "cat said; exit 1", "kind": "typecheck"}
    planned.create_build({"phases": [make_phase("create c.py")], "final_gates": [gate]})
    assert get_preflight_severities(planned) == {"already-failing": "warning"}
    assert not (planned.root / BASELINE_PATH).exists()


def test_only_the_reviewed_record_counts_in_ci(failing_typecheck):
    before = failing_typecheck.commit_all("plan")
    run_audit_with_gates(failing_typecheck)
    after = failing_typecheck.commit_all("record")
    implement_steps(failing_typecheck)
    failing_typecheck.complete_steps(phase="1")
    assert not verify_build(failing_typecheck.location, seal_ref=before).ok
    (failing_typecheck.root / BASELINE_PATH).unlink()
    assert verify_build(failing_typecheck.location, seal_ref=after).ok


def test_baseline_follows_unplanned_git_rename(failing_typecheck):
    run_audit_with_gates(failing_typecheck)
    failing_typecheck.run_git("mv", "a.py", "z.py")
    failing_typecheck.write_file("said", OLD_DIAGNOSTIC.replace("a.py", "z.py"))
    assert run_typecheck(failing_typecheck).passed


def assert_only_new_diagnostics_fail(project, path, new_error):
    project.commit_all()
    project.create_build({"phases": [make_phase(f"modify {path}")]}, detect=True)
    assert get_preflight_severities(project)["already-red"] == "warning"
    project.write_file(path, "\n\n\n" + project.read_file(path))
    assert run_typecheck(project).passed
    project.write_file(path, project.read_file(path) + new_error)
    assert run_typecheck(project).mismatches[0].actual.startswith(f"1 new:\n{path}: ")


@pytest.mark.parametrize("settings", ["", "pretty = True\nshow_column_numbers = True\n"])
def test_real_mypy(planned, settings):
    planned.write_file("mypy.ini", f"[mypy]\n{settings}")
    planned.write_file(".gitignore", ".mypy_cache\n")
    planned.write_file("a.py", 'x: int = "one"\ndef f() -> None: ...\ndef f() -> None: ...\n')
    assert_only_new_diagnostics_fail(planned, "a.py", 'y: int = "one"\n')
    planned.write_file("a.py", "def (")
    assert not run_typecheck(planned).passed


@pytest.mark.skipif(not TSC.exists(), reason="run `make agents` to install tsc")
@pytest.mark.parametrize("options", ["", " --pretty"])
def test_real_tsc(planned, options):
    planned.write_file("Makefile", f"typecheck:\n\tnode '{TSC}' --noEmit{options}\n")
    planned.write_file("tsconfig.json", '{"compilerOptions": {"lib": ["es5"], "types": []}}')
    planned.write_file("src/a.ts", 'export const x: number = "one";\n')
    assert_only_new_diagnostics_fail(planned, "src/a.ts", 'export const y: number = "one";\n')


@pytest.mark.skipif(not CARGO, reason="needs cargo")
def test_real_cargo(planned, monkeypatch):
    monkeypatch.setenv("RUSTUP_HOME", RUSTUP)
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{Path(CARGO).parent}")
    planned.write_file("Cargo.toml", '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n')
    planned.write_file(".gitignore", "target\n")
    planned.write_file("src/lib.rs", 'pub fn f() -> u8 { "one" }\n')
    assert_only_new_diagnostics_fail(planned, "src/lib.rs", 'pub fn g() -> u8 { "one" }\n')


@pytest.mark.parametrize(
    ("line", "path"),
    [
        ('  /the root/web/a.py:1:10 - error: "x" is not defined (reportUndefined)', "web/a.py"),
        ("./pkg/a.go:3:2: undefined: x", "web/pkg/a.go"),
        ("error[invalid-assignment]: Not an `int`\n --> a.py:1:1", "web/a.py"),
    ],
)
def test_diagnostics_of_other_checkers_are_parsed(line, path):
    assert [
        diagnostic.path for diagnostic in parse_diagnostics(line, Path("/the root"), "web")
    ] == [path]


@pytest.mark.parametrize(
    "output",
    [
        "tsconfig.json(1,9): error TS5102: Option 'baseUrl' has been removed.",
        "a.ts(1,9): error TS1005: ';' expected.",
        "vet: ./a.go:3:2: undefined: x",
        "./a.go:3:2: undefined: x\n./a.go:9:2: too many errors",
        "error[E0432]: unresolved import `a`\n --> src/lib.rs:1:5",
    ],
)
def test_checker_that_stopped_early_has_no_diagnostics(output):
    assert parse_diagnostics(output, Path("/the root"), ".") == []


@pytest.mark.parametrize(
    ("recipe", "has_baseline"), [("mypy a && mypy b", False), ("mypy a; mypy b", True)]
)
def test_failure_that_skips_a_later_checker_is_not_recorded(planned, recipe, has_baseline):
    planned.write_file(".venv/bin/mypy", "#!/bin/sh\ncat said; exit 1\n")
    (planned.root / ".venv/bin/mypy").chmod(0o755)
    planned.write_file("said", OLD_DIAGNOSTIC)
    planned.write_file("Makefile", f"typecheck:\n\t{recipe}\n")
    planned.create_build({"phases": [make_phase("create c.py")]}, detect=True)
    run_audit_with_gates(planned)
    assert (planned.root / BASELINE_PATH).exists() is has_baseline


def test_typecheck_of_a_phase_gets_a_baseline_only_outside_the_plan(planned):
    planned.write_file(".gitignore", ".mypy_cache\n")
    for path in ("outside.py", "planned.py"):
        planned.write_file(path, 'x: int = "one"\n')
    planned.commit_all()
    planned.create_build({"phases": [make_phase("modify planned.py", gates=["mypy ."])]})
    assert get_preflight_severities(planned)["already-red"] == "warning"
    planned.write_file("planned.py", 'x: int = "two"\n')
    assert not planned.complete_steps().ok
    planned.write_file("planned.py", "x: int = 2\n")
    assert planned.complete_steps().ok


GO_FILES = {
    "go.mod": "module m\n\ngo 1.21\n",
    "base/a.go": 'package base\n\nvar A int = "one"\n',
    "user/a.go": 'package user\n\nimport "m/base"\n\nvar B = base.A\n',
    "other/a.go": "package other\n",
}
CRATE_MANIFEST = '[package]\nname = "{}"\nversion = "0.1.0"\nedition = "2021"\n[dependencies]\n'
RUST_FILES = {
    "Cargo.toml": '[workspace]\nmembers = ["base", "user"]\nresolver = "2"\n',
    "base/Cargo.toml": CRATE_MANIFEST.format("base"),
    "base/src/lib.rs": 'pub const A: u8 = "one";\n',
    "user/Cargo.toml": CRATE_MANIFEST.format("user") + 'base = { path = "../base" }\n',
    "user/src/lib.rs": "pub use base::A;\n",
}


@pytest.mark.parametrize(
    ("path", "has_baseline"),
    [
        ("user/a.go", False),
        ("other/a.go", True),
        ("user/src/lib.rs", False),
        ("base/src/more.rs", True),
    ],
)
def test_compile_error_that_hides_planned_code_gets_no_baseline(
    planned, monkeypatch, home, path, has_baseline
):
    is_go = path.endswith(".go")
    link_runners(monkeypatch, home, *(["go"] if is_go else ["cargo", "rustc"]))
    for name, text in (GO_FILES if is_go else RUST_FILES).items():
        planned.write_file(name, text)
    gate = {"command": "go build ./..." if is_go else "cargo check", "kind": "typecheck"}
    action = "modify" if (planned.root / path).exists() else "create"
    planned.create_build({"phases": [make_phase(f"{action} {path}", gates=[gate])]})
    run_audit_with_gates(planned)
    assert (planned.root / BASELINE_PATH).exists() is has_baseline
