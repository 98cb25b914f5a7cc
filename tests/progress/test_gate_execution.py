"""Gates run against real task runners and test runners."""

import json
import os
import stat
import subprocess
import threading
import zipfile
from pathlib import Path

import pytest

from gates.models import GateSpec
from scaffold.documents.models import Gate
from scaffold.plan.project_gates import build_test_file_gates, detect_project_gates
from scaffold.progress.gate_execution import execute_gate
from scaffold.verify.verifier import verify_build
from tests.builds import make_phase
from tests.plan.test_project_gates import UNITTEST_SOURCE, make_package_json, write_files
from tests.runner_programs import link_runners

SILENT_RUNNER = "python -m unittest quits"
NODE_TEST = "require('node:test')('a', () => {})"


def run_command(root, command, title="", **settings):
    gate = Gate("1.1", "1", title, GateSpec(command, **settings))
    return execute_gate(
        gate, root, log_path=root / "gate.log", on_output=len, cancel=threading.Event()
    )


def get_outcome(root, command):
    result = run_command(root, command)
    assert result.passed or result.hint or result.exit, result
    return result.passed, result.test_count


@pytest.mark.parametrize(
    ("command", "script", "should_pass"),
    [
        ("make test", f"test:\n\t@{SILENT_RUNNER}", False),
        ("make -C . check", "PY = python\ncheck: a\na:\n\t$(PY) -m unittest quits", False),
        ("make test", "test:\n\tpython -m unittest", True),
        ("make test", "test:\n\tpython -m unittest >log 2>&1", True),
        ("make test", "test:\n\t@python quits.py", True),
        ("make test", "test:\n\t@echo TODO", False),
        ("make test", "test: a.run\n\t@echo ok\n%.run:\n\t@python quits.py", True),
        ("./test.sh", "(( 1 == 1 )) || exit 1\necho ok", True),
        ("make tests", "tests:\n\tpython quits.py", False),
        ("make -s tests", "tests:\n\tpython quits.py", False),
        ("make tests >/dev/null", "tests:\n\tpython quits.py", False),
        ("make -s tests", "tests: a\n\tpython quits.py\na:\n\t@true", True),
        ("make test 2>&1 | wc -l", f"test:\n\t@{SILENT_RUNNER}", False),
        ("make test", f"test:\n\t{SILENT_RUNNER} >log 2>&1", False),
        ("make tests", ".PHONY: tests\ntests:\n\tpython quits.py", True),
        ("make test", "test:\nifdef A\n\tpytest\nelse\n\tpython -m unittest\nendif", True),
        ("bash test.sh", SILENT_RUNNER, False),
        ("./test.sh quits", 'cd .\nexec python -m unittest "$@"', False),
        ("./test.sh --help", 'python -m unittest "$@"', True),
        ("./test.sh", "if [ -d missing ]; then python -m unittest; fi", False),
        ("./test.sh lint", "case $1 in lint) ls;; *) python -m unittest;; esac", True),
        ("./test.sh lint", '[ "$1" = lint ] && exit 0\npython -m unittest', True),
        ("./test.sh", "out=$(python -m unittest 2>&1)", True),
        (f"bash -c '{SILENT_RUNNER}'", "", False),
        ("true && npm run -s check", SILENT_RUNNER, False),
        ("npm test -- test_a", "python -m unittest", True),
        ("npm test", "python quits.py", True),
    ],
)
def test_runner_behind_a_task_must_print_its_summary(tmp_path, command, script, should_pass):
    files = {
        "test_a.py": UNITTEST_SOURCE,
        "quits.py": "import os; os._exit(0)",
        "tests/data": "",
        "Makefile": f"{script}\n",
        "test.sh": f"#!/bin/bash\n{script}\n",
        "package.json": make_package_json(test=script, check="echo checking && npm test"),
        ".npmrc": "update-notifier=false\n",
    }
    write_files(tmp_path, files)
    (tmp_path / "test.sh").chmod(0o755)
    assert get_outcome(tmp_path, command)[0] is should_pass


@pytest.mark.parametrize(
    ("command", "expected_outcome"),
    [
        ("pnpm -r test", (True, 1)),
        ("pnpm --filter typo test", (False, None)),
        ("pnpm --filter unscripted test", (False, None)),
        ("pnpm -r test:empty", (False, 0)),
        ("pnpm --filter a test:custom", (True, None)),
        ("pnpm --filter a test:silent", (False, None)),
    ],
)
def test_pnpm_workspace(tmp_path, monkeypatch, home, command, expected_outcome):
    link_runners(monkeypatch, home, "node", "pnpm")
    scripts = {
        "test": "node --test",
        "test:empty": "node --test 'no*.js'",
        "test:custom": "node -e 1",
        "test:silent": SILENT_RUNNER,
    }
    files = {
        "pnpm-workspace.yaml": "packages: [a, b, c]",
        "package.json": "{}",
        "a/package.json": json.dumps({"name": "a", "scripts": scripts}),
        "b/package.json": json.dumps({"name": "b", "scripts": scripts}),
        "c/package.json": '{"name": "unscripted"}',
        "a/a.test.js": NODE_TEST,
        "a/quits.py": "import os; os._exit(0)",
    }
    assert get_outcome(write_files(tmp_path, files), command) == expected_outcome


@pytest.mark.parametrize("reporter", ["spec", "tap"])
@pytest.mark.parametrize(
    ("source", "expected_count"),
    [
        ("// TODO: assert(a)", 0),
        ("require('node:assert').equal(1, 1)", 1),
        (f"process.exit(0); {NODE_TEST}", 0),
        ("const t = require('node:test'); t.describe('a.spec.js', () => t.it('b'))", 1),
    ],
)
def test_node_24(tmp_path, monkeypatch, home, reporter, source, expected_count):
    link_runners(monkeypatch, home, "node")
    write_files(tmp_path, {"a.spec.js": source})
    command = f"node --test --test-reporter={reporter} a.spec.js"
    assert get_outcome(tmp_path, command) == (expected_count > 0, expected_count)


@pytest.mark.parametrize(
    ("program", "method", "expected_count"),
    [
        ("bun", "test", 1),
        ("bun", "test.skip", 0),
        ("vitest", "test", 1),
        ("vitest", "test.skip", 0),
    ],
)
def test_bun_and_vitest(tmp_path, monkeypatch, home, program, method, expected_count):
    link_runners(monkeypatch, home, "node", program)
    settings = "globals: true, outputFile: 'a.xml', reporters: process.env.CI ? ['junit'] : []"
    files = {
        "a.test.js": f"{method}('a', () => {{}})",
        "vitest.config.mjs": f"export default {{ test: {{ {settings} }} }}",
    }
    command = "bun test" if program == "bun" else "vitest run"
    assert get_outcome(write_files(tmp_path, files), command) == (
        expected_count > 0,
        expected_count,
    )


@pytest.mark.parametrize(
    ("options", "expected_outcome"),
    [("-qq", (True, 2)), ("-qq -s", (True, None)), ("-qq -s test_a.py exits.py", (False, None))],
)
def test_pytest_9(tmp_path, monkeypatch, home, options, expected_outcome):
    link_runners(monkeypatch, home, "pytest")
    files = {
        "test_a.py": "def test_a(subtests):\n with subtests.test(): pass\ndef test_b(): print(1)",
        "exits.py": "import os\ndef test_c(): os._exit(0)",
    }
    assert get_outcome(write_files(tmp_path, files), f"pytest {options}") == expected_outcome


def test_go(tmp_path, monkeypatch, home):
    link_runners(monkeypatch, home, "go")
    header = 'package m\nimport "testing"\n'
    files = {
        "go.mod": "module m\ngo 1.22\n",
        "a_test.go": header + 'func TestA(t *testing.T) { t.Run("b", func(*testing.T) {}) }',
        "b_test.go": f"//go:build slow\n\n{header}func TestB(t *testing.T) {{ t.Fail() }}",
    }
    write_files(tmp_path, files)
    assert get_outcome(tmp_path, "go test -vet=off -run A/b ./...") == (True, 1)
    assert get_outcome(tmp_path, "go test -vet=off -run A/typo") == (False, 0)
    assert get_outcome(tmp_path, "go test -vet=off -json -run A/typo ./...") == (False, 0)
    subprocess.run(["go", "env", "-w", "GOFLAGS=-tags=slow"], check=True)
    assert get_outcome(tmp_path, "go test -vet=off ./...") == (False, 2)


def test_nextest(tmp_path, monkeypatch, home):
    link_runners(monkeypatch, home, "cargo", "rustc", "cargo-nextest")
    files = {
        "Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n',
        "src/lib.rs": "#[test] fn a() {}\n#[test] #[ignore] fn b() {}",
    }
    write_files(tmp_path, files)
    assert get_outcome(tmp_path, "cargo nextest run") == (True, 1)
    assert get_outcome(tmp_path, "cargo nextest run --no-tests=pass typo") == (False, 0)


def test_rspec(tmp_path, monkeypatch, home):
    link_runners(monkeypatch, home, "rspec")
    write_files(tmp_path, {"spec/a_spec.rb": "describe('a') { it('b') {}; xit('c') {} }"})
    assert get_outcome(tmp_path, "rspec") == (True, 1)
    assert get_outcome(tmp_path, "rspec -e typo") == (False, 0)


def test_detected_unittest_gate_reaches_directories_without_init(tmp_path):
    names = ("tests/test_a.py", "tests/unit/test_b.py", "tests/unit/api/test_c.py")
    write_files(
        tmp_path, {**dict.fromkeys(names, UNITTEST_SOURCE), "tests/unit/api/__init__.py": ""}
    )
    (gate,) = detect_project_gates(tmp_path, ["a.py"])
    result = run_command(tmp_path, gate.command, gate.title)
    assert (result.passed, result.test_count) == (True, 3)
    write_files(tmp_path, {"tests/later/test_d.py": UNITTEST_SOURCE})
    result = run_command(tmp_path, gate.command, gate.title)
    assert not result.passed and "discover -s tests/later" in result.hint


def test_tsc_project_references(tmp_path, monkeypatch, home):
    link_runners(monkeypatch, home, "tsc")
    options = {"composite": True, "tsBuildInfoFile": "info", "lib": ["es5"], "skipLibCheck": True}
    files = {
        "package.json": make_package_json("typescript"),
        "tsconfig.json": '{"files": [], /* solution */ "references": [{"path": "./app"}]}',
        "app/tsconfig.json": json.dumps({"compilerOptions": options}),
        "app/a.ts": "export const a: number = 'text';",
    }
    write_files(tmp_path, files)
    assert "selects no file" in run_command(tmp_path, "tsc --noEmit").hint
    (gate,) = detect_project_gates(tmp_path, ["app/a.ts"])
    result = run_command(tmp_path, gate.command.removeprefix("npx --no-install "))
    assert "TS2322" in result.excerpt
    assert sorted(os.listdir(tmp_path / "app")) == ["a.ts", "tsconfig.json"]


@pytest.mark.parametrize(
    ("script", "expected_command"),
    [
        (
            "MODE='a b' node --test --import ./setup.js --watch test/",
            "MODE='a b' node --test --import ./setup.js a.test.js",
        ),
        (
            "cross-env TZ=UTC vitest --config unit.ts --coverage src",
            "TZ=UTC npx --no-install vitest run --config unit.ts a.test.js",
        ),
        (
            "node --experimental-vm-modules node_modules/jest/bin/jest.js -i src",
            "node --experimental-vm-modules node_modules/jest/bin/jest.js -i"
            " --runTestsByPath a.test.js",
        ),
        ("bun test --preload ./setup.js", "bun test --preload ./setup.js a.test.js"),
        ("yarn jest --ci", "npm test"),
        ("tsc && node --test dist/", "npm test"),
    ],
)
def test_file_gate_keeps_the_test_script_options(tmp_path, script, expected_command):
    write_files(tmp_path, {"package.json": make_package_json(test=script)})
    (gate,) = build_test_file_gates(tmp_path, ["a.test.js"])
    assert gate.command == expected_command


@pytest.mark.parametrize(
    ("table", "expected_option"),
    [
        ("[project.optional-dependencies]\ntest", "--extra test "),
        ("[dependency-groups]\ntest", "--group test "),
        ("[dependency-groups]\ndev", ""),
    ],
)
def test_detected_uv_command_installs_pytest(tmp_path, table, expected_option):
    write_files(tmp_path, {"uv.lock": "", "pyproject.toml": f'{table} = ["pytest>=8"]'})
    (gate,) = detect_project_gates(tmp_path, ["a.py"])
    assert gate.command == f"uv run {expected_option}python -m pytest"


def test_uv_installs_the_extra_of_the_detected_command(tmp_path, monkeypatch, home):
    link_runners(monkeypatch, home, "uv")
    with zipfile.ZipFile(tmp_path / "pytest-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("pytest.py", "print('3 passed in 0.01s')")
        wheel.writestr(
            "pytest-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: pytest\nVersion: 1"
        )
        wheel.writestr("pytest-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        wheel.writestr("pytest-1.dist-info/RECORD", "")
    manifest = (
        '[project]\nname = "a"\nversion = "1"\noptional-dependencies.test = ["pytest"]\n'
        '[tool.uv]\noffline = true\nno-index = true\nfind-links = ["."]\n'
    )
    (gate,) = detect_project_gates(write_files(tmp_path, {"pyproject.toml": manifest}), ["a.py"])
    assert get_outcome(tmp_path, gate.command) == (True, 3)


def test_project_programs_are_found_unless_an_environment_is_activated(tmp_path, monkeypatch):
    for name in (".venv/bin/lint-a", "node_modules/.bin/lint-b", "web/node_modules/.bin/lint-c"):
        write_files(tmp_path, {name: "#!/bin/sh\n"})
        (tmp_path / name).chmod(0o755)
    serve = ("lint-a && echo ready", "ready")
    assert run_command(tmp_path, "lint-a; lint-b; lint-c", directory="web", serve=serve).passed
    monkeypatch.setenv("VIRTUAL_ENV", "/elsewhere")
    assert run_command(tmp_path, "lint-b").passed
    assert not run_command(tmp_path, "lint-a").passed


def test_quoted_output_is_redacted_and_the_log_is_private(tmp_path, monkeypatch):
    token, password = "ghp_" + "a1B2c3D4" * 4, "Zq8Lm3Xv" + "7Rt2Nb6K"
    monkeypatch.setenv("DB_PASSWORD", password)
    write_files(tmp_path, {"output": f"{token} failed\n"})
    result = run_command(tmp_path, "cat output; echo $DB_PASSWORD", lacks=("failed",), output="")
    assert len(result.mismatches) == 2 and "[REDACTED] failed" in result.excerpt
    assert token not in repr(result) and password not in repr(result)
    assert stat.S_IMODE(Path(result.log).stat().st_mode) == 0o600


def test_absence_is_not_inferred_from_the_start_of_long_output(tmp_path):
    result = run_command(tmp_path, "seq 600000; echo bad", matches=(r"\A(?![\s\S]*bad)",))
    assert "use `Lacks:`" in result.mismatches[0].actual


def test_verdict_names_the_gate_whose_tests_were_not_counted(planned):
    gates = ["out=$(python -m unittest 2>&1)", "python -m unittest 2>/dev/null"]
    planned.create_build({"phases": [make_phase("create test_a.py", gates=gates)]})
    planned.write_file("test_a.py", UNITTEST_SOURCE)
    notes = [note for note in verify_build(planned.location).not_checked if "any test" in note]
    assert notes == ["Whether gate 1.1 ran any test: its runner's summary could not be read."]
