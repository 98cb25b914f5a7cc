"""Recognise the commands that start a test runner, and whether they print a summary."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from gates.shell.parser import strip_launchers

_PACKAGE_MANAGER = "(?:(?:yarn|pnpm|bun)(?: run)? )?"
# Each pattern matches the start of a command, with its arguments joined by spaces.
_RUNNER_PATTERNS = {
    "pytest": r"py\.?test",
    "unittest": r"unittest|(?:python[\d.]* (?:\./)?)?manage\.py test",
    "jest": rf"{_PACKAGE_MANAGER}jest|node (?:-\S+ )*\S*/jest(?:\.js)?",
    "vitest": f"{_PACKAGE_MANAGER}vitest",
    "mocha": f"{_PACKAGE_MANAGER}mocha",
    "node": r"(?:node|tsx) (?:.* )?--test",
    "bun": "bun test",
    "go": "go test",
    "cargo": r"cargo (?:\+\S+ )?(?:test|nextest run)",
    "rspec": r"(?:bundle exec )?rspec",
    "maven": r"mvnw? (?:.* )?test|mvnw?(?!.* -D\S*[sS]kip) (?:.* )?verify",
    "gradle": r"gradlew?(?!.* (?:-x|--exclude-task) \S*test\b) (?:.* )?(?:\S*:)?test",
    "dotnet": "dotnet test",
}
# With these options a runner lists, builds or uses another format, so no summary is expected.
_NO_SUMMARY_OPTIONS = (
    r"-h|-V|-list|-bench|--(?:help|version|co|collect-only|fixtures|markers|setup-plan|no-run"
    r"|list|listTests|list-tests|showConfig|clearCache|json|no-summary)|(?:-p)?no:terminal"
    r"|--(?:reporters?|test-reporter|format)(?![ =](?:default|verbose|spec|progress|doc\w*)\b)"
)
_RUNNER_NO_SUMMARY_OPTIONS = {
    "go": "-c",
    "vitest": "list|bench",
    "mocha": "-R",
    "rspec": "-f[^ dp]?|-o|--out",
    "maven": "-q|--quiet|-l|--log-file",
    "gradle": "-q|--quiet|-w|--warn",
}
_REPORTER_CONFIG_GLOBS = {
    "vitest": ("vite*.config.*",),
    "jest": ("jest.config.*", "package.json"),
    "mocha": (".mocharc*", "package.json"),
}


def detect_test_runner(argv: Sequence[str]) -> str | None:
    """Return the name of the test runner that `argv` starts directly, or None."""
    command = " ".join(strip_launchers(argv))
    if not re.search("test|jest|mocha|rspec|verify", command):  # Compiles no further pattern.
        return None
    return next(
        (
            name
            for name, pattern in _RUNNER_PATTERNS.items()
            if re.match(f"(?:{pattern})(?: |$)", command)
        ),
        None,
    )


def prints_summary(argv: Sequence[str], directory: Path) -> bool:
    """Return whether `argv`, run in `directory`, ends with a summary that can be parsed."""
    runner = detect_test_runner(argv)
    if runner is None:
        return False
    options = "|".join(filter(None, (_NO_SUMMARY_OPTIONS, _RUNNER_NO_SUMMARY_OPTIONS.get(runner))))
    if re.search(f" (?:{options})(?:[ =]|$)", " ".join(strip_launchers(argv))):
        return False
    patterns = _REPORTER_CONFIG_GLOBS.get(runner, ())
    return not any(
        _replaces_default_reporter(path) for pattern in patterns for path in directory.glob(pattern)
    )


def _replaces_default_reporter(config_path: Path) -> bool:
    text = re.sub(r"\bcoverage\W+\{[^}]*|\"(?:nyc|c8)\"[^}]*", "", read_project_text(config_path))
    setting = re.search(r"(?<![\w-])reporters?[\"']?\s*:(?:[^\]\n\[]*\[[^\]]*\]|.*)", text)
    if setting is None:
        return False
    return "CI" in setting[0] or not re.search(r"\b(?:default|verbose|spec)\b", setting[0])


def read_project_text(path: Path) -> str:
    """Return the text of `path`, or "" if it is not a readable regular file."""
    with suppress(OSError, ValueError):
        if path.is_file():
            return path.read_text(encoding="utf-8-sig", errors="replace")
    return ""
