"""The test runners, type checkers and linters of JavaScript and TypeScript."""

import re

from scaffold.languages.file_types import is_javascript_path, is_test_path
from scaffold.languages.registry import get_language
from scaffold.languages.tools import PatternSyntax, Tool, ToolCategory, ToolConfigSpec

_TEST_SUPPORT_PATH = re.compile(r"(^|/)(\w*(fixture|mock)\w*/|\w*(helper|util|setup)\w*\.\w+$)")
_TEST_FILTER_OPTIONS = (
    r"-t|--testNamePattern|--testPath\w+|--exclude|--shard|--changed\w*|--onlyChanged"
)


def _is_javascript_test(path: str) -> bool:
    return (
        is_javascript_path(path)
        and get_language(path).is_test_file(path)
        and not _TEST_SUPPORT_PATH.search(path)
    )


def _is_typescript_source(path: str) -> bool:
    is_source = not is_test_path(path) and not re.search(r"\.(d|config)\.[cm]?ts$", path)
    return is_source and path.endswith((".ts", ".tsx", ".mts", ".cts"))


def _expand_config_names(stem: str, table: str = "") -> dict[str, str]:
    return {f"{stem}.{extension}": table for extension in ("ts", "mts", "cts", "js", "mjs", "cjs")}


_TSC_CONFIG = ToolConfigSpec(
    "tsc",
    {"tsconfig.json": ""},
    _is_typescript_source,
    include_settings={"include": PatternSyntax.ANCHORED_GLOB},
    exclude_settings={"exclude": PatternSyntax.ANCHORED_GLOB},
    strict_keys=r"compilerOptions\.(strict\w*|noImplicit\w+|noUncheckedIndexedAccess|checkJs)",
    lenient_keys=r"compilerOptions\.noCheck",
)
_JEST_CONFIG = ToolConfigSpec(
    "jest",
    {**_expand_config_names("jest.config"), "jest.config.json": "", "package.json": "jest"},
    _is_javascript_test,
    include_settings={
        "testMatch": PatternSyntax.UNANCHORED_GLOB,
        "testRegex": PatternSyntax.REGEX,
        "roots": PatternSyntax.ANCHORED_GLOB,
    },
    exclude_settings={
        "testPathIgnorePatterns": PatternSyntax.REGEX,
        "modulePathIgnorePatterns": PatternSyntax.REGEX,
    },
    lenient_keys="passWithNoTests|testNamePattern|testResultsProcessor",
    threshold_keys=r"coverageThreshold\..*",
)
_VITEST_CONFIG = ToolConfigSpec(
    "vitest",
    {
        **_expand_config_names("vitest.config", "test"),
        **_expand_config_names("vite.config", "test"),
    },
    _is_javascript_test,
    include_settings={"include": PatternSyntax.ANCHORED_GLOB, "dir": PatternSyntax.ANCHORED_GLOB},
    exclude_settings={"exclude": PatternSyntax.ANCHORED_GLOB},
    lenient_keys="passWithNoTests|testNamePattern|dangerouslyIgnoreUnhandledErrors",
    threshold_keys=r"coverage\.(thresholds\.(.*\.)?)?(lines|branches|functions|statements)",
)
_MOCHA_CONFIG = ToolConfigSpec(
    "mocha",
    {
        **_expand_config_names(".mocharc"),
        **dict.fromkeys((".mocharc.yaml", ".mocharc.yml", ".mocharc.json"), ""),
        "package.json": "mocha",
    },
    _is_javascript_test,
    include_settings={"spec": PatternSyntax.ANCHORED_GLOB},
    exclude_settings={
        "ignore": PatternSyntax.ANCHORED_GLOB,
        "exclude": PatternSyntax.ANCHORED_GLOB,
    },
    lenient_keys="f?grep|dry-run|pass-on-failing-test-suite",
)
_PLAYWRIGHT_CONFIG = ToolConfigSpec(
    "playwright",
    _expand_config_names("playwright.config"),
    _is_javascript_test,
    exclude_settings={"testIgnore": PatternSyntax.UNANCHORED_GLOB},
    lenient_keys="grep|grepInvert|ignoreSnapshots",
)
_NYC_CONFIG = ToolConfigSpec(
    "nyc",
    {
        **dict.fromkeys((".nycrc", ".nycrc.json", ".c8rc", ".c8rc.json"), ""),
        "package.json": "nyc",
    },
    is_javascript_path,
    strict_keys="check-coverage",
    threshold_keys="lines|branches|functions|statements",
)

JAVASCRIPT_TOOLS = (
    Tool(
        "tsc",
        ToolCategory.TYPECHECK,
        narrowing_options=r"--(noCheck|showConfig|listFilesOnly)",
        tightening_options=r"--strict",
        value_options=r"-p|--project",
        config=_TSC_CONFIG,
    ),
    Tool("vue-tsc", ToolCategory.TYPECHECK),
    Tool("tsgo", ToolCategory.TYPECHECK),
    Tool("svelte-check", ToolCategory.TYPECHECK),
    Tool("deno check", ToolCategory.TYPECHECK),
    Tool("astro check", ToolCategory.TYPECHECK),
    Tool(
        "jest",
        ToolCategory.TEST,
        narrowing_options=rf"{_TEST_FILTER_OPTIONS}|--listTests|-u|--updateSnapshot",
        value_options=r"-c|--config",
        config=_JEST_CONFIG,
    ),
    Tool(
        "vitest",
        ToolCategory.TEST,
        narrowing_options=rf"{_TEST_FILTER_OPTIONS}|-u|--update|--project",
        value_options=r"-c|--(config|reporter)",
        config=_VITEST_CONFIG,
    ),
    Tool(
        "mocha",
        ToolCategory.TEST,
        narrowing_options=r"-[gf]|--(f?grep|ignore|exclude)",
        value_options=r"-[rRt]|--(require|timeout)",
        config=_MOCHA_CONFIG,
    ),
    Tool(
        "playwright test",
        ToolCategory.TEST,
        narrowing_options=r"-g|--grep(-invert)?|--list|-u",
        value_options=r"-c|--config",
        config=_PLAYWRIGHT_CONFIG,
    ),
    Tool(
        "node --test",
        ToolCategory.TEST,
        narrowing_options=r"--test-(only|name-pattern|skip-pattern)",
        value_options=r"--import|-r",
    ),
    Tool(
        "bun test",
        ToolCategory.TEST,
        narrowing_options=r"-t|--test-name-pattern|--only",
        value_options=r"--\w+-\w+",
    ),
    Tool(
        "deno test",
        ToolCategory.TEST,
        narrowing_options=r"--filter|--ignore|--no-run|--no-check",
        value_options=r"-c|--config",
    ),
    Tool("ava", ToolCategory.TEST),
    Tool("tap", ToolCategory.TEST),
    Tool("jasmine", ToolCategory.TEST),
    Tool(
        "eslint",
        ToolCategory.LINT,
        narrowing_options=r"--ignore-pattern",
        tightening_options=r"--max-warnings",
        value_options=r"-c|--(config|ext)",
    ),
    Tool("biome", ToolCategory.LINT),
    Tool("oxlint", ToolCategory.LINT),
    Tool("prettier", ToolCategory.FORMAT),
    Tool("nyc check-coverage", ToolCategory.COVERAGE, config=_NYC_CONFIG),
)
