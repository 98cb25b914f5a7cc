"""Python's test runners, type checkers and linters."""

from scaffold.languages.file_types import is_python_path, is_test_path
from scaffold.languages.registry import get_language
from scaffold.languages.tools import PatternSyntax, Tool, ToolCategory, ToolConfigSpec

_IGNORE_OPTIONS = r"--(extend-)?(ignore|exclude)"


def _is_python_test(path: str) -> bool:
    return is_python_path(path) and get_language(path).is_test_file(path)


def _is_python_source(path: str) -> bool:
    return path.endswith(".py") and not is_test_path(path)


_PYTEST_CONFIG = ToolConfigSpec(
    "pytest",
    {
        "pytest.toml": "pytest",
        ".pytest.toml": "pytest",
        "pytest.ini": "pytest",
        ".pytest.ini": "pytest",
        "pyproject.toml": "tool.pytest",
        "tox.ini": "pytest",
        "setup.cfg": "tool:pytest",
    },
    _is_python_test,
    include_settings={
        "testpaths": PatternSyntax.ANCHORED_GLOB,
        "python_files": PatternSyntax.UNANCHORED_GLOB,
    },
    exclude_settings={"norecursedirs": PatternSyntax.UNANCHORED_GLOB},
    strict_keys="xfail_strict|strict(_xfail)?",
    arguments_key="addopts",
)
_MYPY_CONFIG = ToolConfigSpec(
    "mypy",
    {
        "mypy.ini": "mypy",
        ".mypy.ini": "mypy",
        "pyproject.toml": "tool.mypy",
        "setup.cfg": "mypy",
    },
    _is_python_source,
    include_settings={"files": PatternSyntax.ANCHORED_GLOB},
    exclude_settings={"exclude": PatternSyntax.REGEX},
    strict_keys=r"(.*\.)?(strict\w*|disallow_\w+|check_untyped_defs)",
    lenient_keys=r"(.*\.)?ignore_errors",
    ignore_list_keys=r"(.*\.)?disable_error_code",
)
_PYRIGHT_CONFIG = ToolConfigSpec(
    "pyright",
    {"pyrightconfig.json": "", "pyproject.toml": "tool.pyright"},
    _is_python_source,
    include_settings={"include": PatternSyntax.ANCHORED_GLOB},
    exclude_settings={
        "exclude": PatternSyntax.ANCHORED_GLOB,
        "ignore": PatternSyntax.ANCHORED_GLOB,
    },
    threshold_keys="typeCheckingMode",
)
_RUFF_CONFIG = ToolConfigSpec(
    "ruff",
    {".ruff.toml": "", "ruff.toml": "", "pyproject.toml": "tool.ruff"},
    is_python_path,
    exclude_settings={
        "exclude": PatternSyntax.UNANCHORED_GLOB,
        "extend-exclude": PatternSyntax.UNANCHORED_GLOB,
    },
    ignore_list_keys=r"(extend-)?(ignore|per-file-ignores\..*)",
    select_list_keys=r"(extend-)?select",
)
_COVERAGE_CONFIG = ToolConfigSpec(
    "coverage",
    {
        ".coveragerc": "",
        "setup.cfg": "coverage",
        "tox.ini": "coverage",
        "pyproject.toml": "tool.coverage",
    },
    _is_python_source,
    exclude_settings={
        "run.omit": PatternSyntax.FNMATCH,
        "report.omit": PatternSyntax.FNMATCH,
    },
    threshold_keys=r"report\.fail_under",
)

PYTHON_TOOLS = (
    Tool(
        "pytest",
        ToolCategory.TEST,
        narrowing_options=r"-k|-m|--deselect|--ignore(-glob)?|--co|--collect-?only|--lf|--last-failed"
        r"|--setup-\w+",
        tightening_options=r"--cov-fail-under|--doctest-modules",
        value_options=r"-[cnopW]"
        r"|--(cov(-\w+)?|tb|maxfail|rootdir|junit-?xml|durations|timeout|dist|color)",
        config=_PYTEST_CONFIG,
    ),
    Tool("unittest", ToolCategory.TEST, narrowing_options=r"-k|-p|--pattern", value_options=r"-t"),
    Tool("tox", ToolCategory.TEST),
    Tool("nox", ToolCategory.TEST),
    Tool(
        "mypy",
        ToolCategory.TYPECHECK,
        narrowing_options=r"--(exclude|disable-error-code|no-strict-\w+)",
        tightening_options=r"--strict",
        value_options=r"--config-file",
        config=_MYPY_CONFIG,
    ),
    Tool("pyright", ToolCategory.TYPECHECK, config=_PYRIGHT_CONFIG),
    Tool("dmypy", ToolCategory.TYPECHECK),
    Tool("basedpyright", ToolCategory.TYPECHECK),
    Tool("ty check", ToolCategory.TYPECHECK),
    Tool("pyrefly check", ToolCategory.TYPECHECK),
    Tool("ruff", ToolCategory.LINT, narrowing_options=_IGNORE_OPTIONS, config=_RUFF_CONFIG),
    Tool("flake8", ToolCategory.LINT, narrowing_options=_IGNORE_OPTIONS),
    Tool("pylint", ToolCategory.LINT, narrowing_options=_IGNORE_OPTIONS),
    Tool("black", ToolCategory.FORMAT),
    Tool(
        "coverage report",
        ToolCategory.COVERAGE,
        narrowing_options=r"--omit",
        tightening_options=r"--fail-under",
        config=_COVERAGE_CONFIG,
    ),
)
