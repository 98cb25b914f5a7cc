import pytest

from scaffold.languages.globs import matches_path_pattern
from scaffold.languages.tools import PatternSyntax


@pytest.mark.parametrize(
    ("syntax", "pattern", "matching_path", "other_path"),
    [
        (PatternSyntax.ANCHORED_GLOB, "./src/", "src/a/.b.ts", "lib/src/a.ts"),
        (PatternSyntax.ANCHORED_GLOB, "src/*.{ts,tsx}", "src/a.tsx", "src/a/b.ts"),
        (PatternSyntax.UNANCHORED_GLOB, "slow", "tests/slow/a.py", "tests/slower/a.py"),
        (PatternSyntax.UNANCHORED_GLOB, "<rootDir>/src/*.js", "src/a.js", "lib/src/a.js"),
        (PatternSyntax.UNANCHORED_GLOB, "**/!(legacy).test.js", "a/b.test.js", "a/legacy.test.js"),
        (PatternSyntax.UNANCHORED_GLOB, "**/*.(spec|test).js", "a.spec.js", "a.e2e.js"),
        (PatternSyntax.FNMATCH, "*/app/*.py", "app/a/b.py", "myapp/a.py"),
        (PatternSyntax.REGEX, "<rootDir>/old/", "old/a.js", "src/old/a.js"),
    ],
)
def test_pattern_selects_only_matching_paths(syntax, pattern, matching_path, other_path):
    assert matches_path_pattern(pattern, syntax, matching_path)
    assert not matches_path_pattern(pattern, syntax, other_path)


@pytest.mark.parametrize("syntax", PatternSyntax)
@pytest.mark.parametrize("pattern", ["[z-a](", "{a,b}" * 12])
def test_invalid_or_oversized_pattern_matches_nothing(syntax, pattern):
    assert not matches_path_pattern(pattern, syntax, "src/a.py")
