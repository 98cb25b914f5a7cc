import json

import pytest

from gates.models import GateSpec
from gates.runner import run_gate_spec
from scaffold.plan.project_gates import build_test_file_gates, detect_project_gates, infer_gate_kind

UNITTEST_SOURCE = "import unittest\nclass T(unittest.TestCase):\n    def test_a(self): pass\n"


def make_package_json(*tools, **scripts):
    return json.dumps({"scripts": scripts, "devDependencies": dict.fromkeys(tools, "1")})


def write_files(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return root


def format_gates(gates):
    return [f"{gate.directory}: {gate.command}".removeprefix("None: ") for gate in gates]


@pytest.mark.parametrize(
    ("files", "planned_paths", "expected_commands"),
    [
        ({}, ["a.py"], []),
        (
            {
                "pyproject.toml": "[tool.pytest.ini_options]\n[tool.mypy]\nfiles = 'a'",
                "uv.lock": "",
            },
            ["a.py"],
            ["uv run python -m pytest", "uv run python -m mypy"],
        ),
        (
            {"pyproject.toml": "[tool.poetry]\npytest = '8'\npyright = '1'"},
            ["a.py"],
            ["poetry run python -m pytest", "poetry run python -m pyright"],
        ),
        (
            {"api/pyproject.toml": 'dev = ["pytest>=8", "ty"]', ".venv/bin/python": ""},
            ["api/a.py"],
            ["api: ../.venv/bin/python -m pytest", "api: ../.venv/bin/python -m ty check"],
        ),
        ({"pyproject.toml": 'dev = ["typer", "mypy-extensions"]\n# pytest'}, ["a.py"], []),
        ({"tests/test_a.py": "def test_a(): pass"}, ["a.py"], ["python3 -m pytest"]),
        (
            {"package.json": make_package_json(test='echo "Error: no test specified" && exit 1')},
            [],
            [],
        ),
        (
            {
                "package.json": "\ufeff" + make_package_json(test="vitest", typecheck="tsc"),
                "bun.lock": "",
            },
            ["a.ts"],
            ["bun run test", "bun run typecheck"],
        ),
        (
            {
                "package.json": make_package_json("jest", "typescript", test="jest --watch"),
                "tsconfig.json": "",
            },
            ["a.ts"],
            ["npx --no-install jest", "npx --no-install tsc --noEmit"],
        ),
        ({"package.json": make_package_json(test="jest --watchAll=false")}, ["a.js"], ["npm test"]),
        ({"package.json": make_package_json(tsc="tsc -w"), "tsconfig.json": "{}"}, ["a.ts"], []),
        (
            {
                "pnpm-lock.yaml": "",
                "package.json": make_package_json(test="turbo test"),
                "web/package.json": make_package_json(test="vitest run"),
                "other/package.json": make_package_json(test="jest"),
                "api/go.mod": "",
            },
            ["web/src/a.ts", "README.md", "./api/a/b.go"],
            ["api: go test ./...", "web: pnpm test", "api: go vet ./..."],
        ),
        (
            {
                "package.json": make_package_json(test="jest"),
                "a/package.json": "{}",
                "b/package.json": "{}",
            },
            ["a/a.js", "b/b.js"],
            ["npm test"],
        ),
        ({}, ["Cargo.toml", "src/lib.rs"], ["cargo test", "cargo check --all-targets"]),
        (
            {"Makefile": "test: all\n\tgo test\n", "go.mod": ""},
            ["a.go"],
            ["make test", "go vet ./..."],
        ),
        ({"Makefile": "test := 1\n", "justfile": "test name:\n  x\n"}, ["a.c"], []),
        (
            {"justfile": "test *args:\r\n  x\r\ntypecheck:\r\n  y"},
            ["a.c"],
            ["just test", "just typecheck"],
        ),
        ({"go.mod": ""}, ["../a.py", "/b.py", "README.md"], ["go test ./...", "go vet ./..."]),
    ],
)
def test_commands_are_detected(tmp_path, files, planned_paths, expected_commands):
    assert (
        format_gates(detect_project_gates(write_files(tmp_path, files), planned_paths))
        == expected_commands
    )


@pytest.mark.parametrize(
    "text", ["{", "[]", "null", '{"scripts": [1]}', '{"scripts": {"test": 1}}', b"\xff\0"]
)
def test_invalid_manifest_yields_no_gates(tmp_path, text):
    write_files(tmp_path, {"package.json": text, "pyproject.toml": text, "Makefile/a": ""})
    assert detect_project_gates(tmp_path, ["a.py", "a.ts"]) == []
    assert build_test_file_gates(tmp_path, ["test_a.py", "a.test.ts"]) == []


@pytest.mark.parametrize("extra_files", [{}, {"tests/__init__.py": ""}])
def test_detected_commands_really_run_the_tests(tmp_path, extra_files):
    write_files(tmp_path, {"tests/test_a.py": UNITTEST_SOURCE, **extra_files})
    (project_gate,) = detect_project_gates(tmp_path, ["a.py"])
    (file_gate,) = build_test_file_gates(tmp_path, ["a.py", "tests/test_a.py"])
    assert project_gate.kind == "guard" and file_gate.title == "The tests in test_a.py pass"
    assert [
        run_gate_spec(GateSpec(gate.command), tmp_path).test_count
        for gate in (project_gate, file_gate)
    ] == [1, 1]


@pytest.mark.parametrize(
    ("files", "planned_paths", "expected_commands"),
    [
        ({"pytest.ini": ""}, ["a.py", "tests/conftest.py"], []),
        ({}, ["tests/test_a.py"], []),
        ({"pytest.ini": ""}, ["my tests/test_$a.py"], ["python3 -m pytest 'my tests/test_$a.py'"]),
        (
            {"web/package.json": make_package_json("vitest", test="vitest"), "yarn.lock": ""},
            ["web/a.test.ts", "web/e2e/b.spec.ts"],
            ["web: yarn run vitest run a.test.ts"],
        ),
        (
            {"package.json": make_package_json("jest")},
            ["[id]/a.test.js"],
            ["npx --no-install jest --runTestsByPath '[id]/a.test.js'"],
        ),
        (
            {"package.json": make_package_json(test="node --test test/")},
            ["a.test.js"],
            ["node --test a.test.js"],
        ),
        ({"go.mod": ""}, ["a_test.go", "b/b_test.go", "b/c_test.go"], ["go test . ./b"]),
        ({"c/Cargo.toml": ""}, ["c/tests/api.rs", "c/src/lib.rs"], ["c: cargo test --test api"]),
    ],
)
def test_a_phase_gets_a_gate_from_its_own_test_files(
    tmp_path, files, planned_paths, expected_commands
):
    assert (
        format_gates(build_test_file_gates(write_files(tmp_path, files), planned_paths))
        == expected_commands
    )


@pytest.mark.parametrize(
    "command",
    [
        "uv run python -m mypy --strict src",
        ".venv/bin/pyright",
        "cd web && npx tsc --noEmit",
        "pnpm --filter web type-check",
        "npm run typecheck 2>&1 | tail -5",
        "cargo +nightly check",
        "go build ./... && go vet ./...",
    ],
)
def test_typechecks_are_recognised(command):
    assert infer_gate_kind(command) == "typecheck"


@pytest.mark.parametrize(
    "command",
    [
        "",
        "pip install mypy",
        "grep mypy a",
        "tsc --version",
        "go build && ./app",
        "npm i tsc",
        "go test",
    ],
)
def test_other_commands_are_not_typechecks(command):
    assert infer_gate_kind(command) is None


def test_virtualenv_is_used_when_manager_is_not_installed(project):
    for path in ("uv.lock", ".venv/bin/python", "pytest.ini", "tests/test_a.py"):
        project.write_file(path, "")
    (gate,) = detect_project_gates(project.root, ["a.py"])
    assert gate.command == ".venv/bin/python -m pytest"
