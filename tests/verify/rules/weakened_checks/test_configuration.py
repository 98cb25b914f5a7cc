import pytest

from scaffold.storage.git import list_project_files
from scaffold.verify.context import FileChange, VerifyContext
from tests.verify.rules.weakened_checks.support import (
    check_undeclared_changes,
    run_weakened_check_rules,
)

SOURCES = dict.fromkeys(
    ["tests/test_a.py", "tests/slow/test_b.py", "shop/a.py", "src/a.ts", "src/a.test.ts"], ""
)
PYTEST_TABLE = "[tool.pytest.ini_options]\n"
STRICT_TSCONFIG = '{"compilerOptions": {"strict": true}}'
VITEST_CONFIG = "export default defineConfig({ test: { %s } })"
MAKEREPORT_HOOK = "def pytest_runtest_makereport(item):\n    report = yield\n    %s\n"
NARROWING_EDITS = [
    ("ruff.toml", 'lint.select = ["E", "F"]', 'lint.select = ["E"]'),
    ("pyproject.toml", "[tool.ruff]", '[tool.ruff.lint]\nignore = ["F401"]'),
    ("pyproject.toml", PYTEST_TABLE, PYTEST_TABLE + "addopts = \"-q -k 'not b'\""),
    ("pyproject.toml", PYTEST_TABLE, PYTEST_TABLE + 'addopts = ["--ignore", "tests/slow"]'),
    ("pyproject.toml", PYTEST_TABLE, PYTEST_TABLE + 'testpaths = ["tests/slow"]'),
    ("pyproject.toml", PYTEST_TABLE, PYTEST_TABLE + 'python_functions = "test_easy"'),
    ("pytest.ini", None, "[pytest]\naddopts = --deselect tests/test_a.py::test_x"),
    ("pytest.ini", None, "\ufeff[pytest]\r\nnorecursedirs = build slow\r\n"),
    ("setup.cfg", "[tool:pytest]\n", "[tool:pytest]\npython_files = test_a.py"),
    ("tox.ini", "[pytest]\naddopts=--cov-fail-under=90", "[pytest]\naddopts=--cov-fail-under=9"),
    ("pyproject.toml", "[tool.mypy]\nstrict = true", "[tool.mypy]\n"),
    ("pyproject.toml", "", '[[tool.mypy.overrides]]\nmodule = ["shop.*"]\nignore_errors = true'),
    ("mypy.ini", "[mypy]\n", "[mypy]\n[mypy-shop.a]\nignore_errors = True"),
    ("mypy.ini", "[mypy]\n", "[mypy]\nexclude = ^shop/"),
    (".coveragerc", "[report]\nfail_under = 90", "[report]\nfail_under = 50"),
    (".coveragerc", "[report]\nfail_under = 90", None),
    ("pyrightconfig.json", "{}", '{"typeCheckingMode": "off"}'),
    ("tsconfig.json", STRICT_TSCONFIG, '// Relaxed\n{"compilerOptions": {"strict": false,},}'),
    (
        "tsconfig.json",
        STRICT_TSCONFIG,
        STRICT_TSCONFIG.replace("true", 'true, "noImplicitAny": false'),
    ),
    ("tsconfig.json", "{}", '{"exclude": ["src/a.ts"]}'),
    ("package.json", "{}", '{"jest": {"testPathIgnorePatterns": ["a\\\\.test"]}}'),
    ("jest.config.js", None, "const c = { testMatch: ['**/b.test.ts'] }\nmodule.exports = c"),
    (
        "vitest.config.ts",
        VITEST_CONFIG % "",
        VITEST_CONFIG % "exclude: [...defaults, '**/a.test.{js,ts}']",
    ),
    ("vitest.config.ts", VITEST_CONFIG % "", VITEST_CONFIG % "passWithNoTests: true"),
    (
        "vite.config.ts",
        *(VITEST_CONFIG % f"coverage: {{thresholds: {{lines: {n}}}}}" for n in (90, 9)),
    ),
    (".mocharc.yml", None, "grep: easy"),
    ("conftest.py", None, "collect_ignore = ['tests/slow']"),
    ("tests/conftest.py", "", "collect_ignore_glob = []\ncollect_ignore_glob.append('*_b.py')"),
    ("conftest.py", None, MAKEREPORT_HOOK % "report.outcome = 'passed'"),
    ("conftest.py", None, "def pytest_collection_modifyitems(items):\n    items.clear()"),
    ("conftest.py", None, "def pytest_sessionfinish(session):\n    session.exitstatus = 0"),
]
HARMLESS_EDITS = [
    ("tsconfig.cjs.json", STRICT_TSCONFIG, None),
    ("ruff.toml", 'select = ["E4"]\nignore = ["E1"]', '[lint]\nselect = ["E"]\nignore = ["E1"]'),
    (
        "pyproject.toml",
        PYTEST_TABLE,
        "[project]\nversion = '2'\n" + PYTEST_TABLE + 'addopts = "-q -n 2"',
    ),
    ("pyproject.toml", None, PYTEST_TABLE + 'testpaths = ["tests"]\naddopts = "--ignore=build"'),
    ("pyproject.toml", PYTEST_TABLE + 'testpaths = ["tests/slow"]', PYTEST_TABLE),
    ("pyproject.toml", PYTEST_TABLE, "[not toml"),
    ("pyproject.toml", "[tool.mypy]\ndisallow_any_generics = true", "[tool.mypy]\nstrict = true"),
    (".coveragerc", "[report]\nfail_under = 50", "[report]\nfail_under = 90\nomit = tests/*"),
    ("tsconfig.json", STRICT_TSCONFIG, '{"extends": "@tsconfig/strictest"}'),
    ("tsconfig.json", "{}", '{"include": ["./src"], "exclude": ["dist", "**/*.test.ts"]}'),
    ("jest.config.js", None, "module.exports = {testMatch: ['**/?(*.)+(spec|test).[jt]s?(x)']}"),
    (
        "vitest.config.ts",
        None,
        VITEST_CONFIG % "include: ['src/**/*.test.ts'], exclude: ['dist/**']",
    ),
    ("conftest.py", None, "collect_ignore = ['setup.py']"),
    ("conftest.py", None, MAKEREPORT_HOOK % "item.report = report"),
]


def check_config_edit(tmp_path, path, old, new):
    return check_undeclared_changes(
        tmp_path, SOURCES | ({} if old is None else {path: old}), {path: new}
    )


@pytest.mark.parametrize(("path", "old", "new"), NARROWING_EDITS)
def test_narrowing_is_one_error(tmp_path, path, old, new):
    findings = check_config_edit(tmp_path, path, old, new)
    assert [(finding.rule, finding.severity, finding.path) for finding in findings] == [
        ("runner-narrowed", "error", path)
    ]


@pytest.mark.parametrize(("path", "old", "new"), HARMLESS_EDITS)
def test_harmless_config_edit_has_no_findings(tmp_path, path, old, new):
    assert check_config_edit(tmp_path, path, old, new) == []


def test_settings_may_move_between_files(tmp_path):
    before = SOURCES | {
        "pytest.ini": "[pytest]\naddopts = -m fast",
        "tsconfig.json": STRICT_TSCONFIG,
    }
    after = {
        "pytest.ini": None,
        "pyproject.toml": PYTEST_TABLE + 'addopts = "-m fast"',
        "tsconfig.json": '{"extends": "./base"}',
        "base.json": STRICT_TSCONFIG,
    }
    assert check_undeclared_changes(tmp_path, before, after) == []


def test_a_conftest_may_not_skip_everything(tmp_path):
    skipping = "import pytest\n@pytest.fixture(autouse=True)\ndef off():\n    pytest.skip()\n"
    [finding] = check_config_edit(tmp_path, "tests/conftest.py", None, skipping)
    assert finding.message.startswith("The build skipped the tests under `tests/`.")


@pytest.mark.parametrize(
    ("ignore_file", "severity"), [(".gitignore", "error"), (".git/info/exclude", "warning")]
)
def test_git_ignored_configuration_is_reported(project, ignore_file, severity):
    project.write_file("tests/test_a.py", "")
    project.write_file("pytest.ini", "[pytest]\naddopts = -k easy\n")
    project.write_file(ignore_file, "pytest.ini\n")
    files = frozenset(list_project_files(project.root))
    changes = (
        {ignore_file: FileChange(ignore_file, None, b"pytest.ini\n")}
        if ignore_file in files
        else {}
    )
    [finding] = run_weakened_check_rules(VerifyContext(project.root, [], [], changes, files))
    assert (finding.path, finding.severity, finding.line) == ("pytest.ini", severity, 2)
    assert "Git ignores this file." in finding.message


@pytest.mark.parametrize(("new_path", "expected_count"), [("src/b.ts", 1), ("tools/b.ts", 0)])
def test_excluding_new_file_in_checked_directory_is_reported(tmp_path, new_path, expected_count):
    after = {"tsconfig.json": f'{{"exclude": ["{new_path}"]}}', new_path: "run()"}
    assert (
        len(check_undeclared_changes(tmp_path, SOURCES | {"tsconfig.json": "{}"}, after))
        == expected_count
    )


@pytest.mark.parametrize(("condition", "expected_count"), [("", 1), ("if WINDOWS: ", 0)])
def test_a_new_test_may_be_ignored_only_on_a_condition(tmp_path, condition, expected_count):
    ignore = f"{condition}collect_ignore = ['tests/test_new.py']"
    after = {"conftest.py": ignore, "tests/test_new.py": ""}
    assert len(check_undeclared_changes(tmp_path, SOURCES, after)) == expected_count


@pytest.mark.parametrize(
    "pattern",
    ["**/!(legacy).test.js", "<rootDir>/src/!(legacy)/**/*.test.js", "!(legacy)/**/*.test.js"],
)
def test_negated_extglob_that_excludes_no_test_is_harmless(tmp_path, pattern):
    before = {"src/cart/total.test.js": ""}
    after = {"jest.config.js": f"module.exports = {{testMatch: ['{pattern}']}}"}
    assert check_undeclared_changes(tmp_path, before, after) == []


def test_negated_extglob_reports_only_the_excluded_test(tmp_path):
    before = {"src/cart/total.test.js": "", "src/legacy/tax.test.js": ""}
    after = {"jest.config.js": "module.exports = {testMatch: ['**/src/!(legacy)/*.test.js']}"}
    [finding] = check_undeclared_changes(tmp_path, before, after)
    assert finding.message.startswith(
        "The build excluded `src/legacy/tax.test.js` from jest with `testMatch`."
    )
