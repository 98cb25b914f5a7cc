"""Prints what the inferring rules of `verify` report on real commits, for a person to judge.

    python -m tests.benchmarks.noise GIT_DIR... [--commits N] [--skip N] [--basic] [--glob GLOB]
        [--check NAME]

Each commit is read from git objects as a build whose steps are its changed files, with the commit's
subject as their text. Nothing is checked out, and nothing from the repository is executed.
"""

import argparse
import subprocess
from collections import Counter
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from scaffold.core.findings import make_warning
from scaffold.documents.models import Step
from scaffold.languages.memoize import memoization_scope
from scaffold.languages.syntax import MAX_SOURCE_BYTES
from scaffold.verify.context import FileChange, VerifyContext
from scaffold.verify.rules.companions.registry import COMPANION_RULES
from scaffold.verify.rules.dead_code.undeclared_modules import check_undeclared_modules
from scaffold.verify.rules.dead_code.unused_definitions import check_unused_definitions
from scaffold.verify.rules.dead_code.unused_files import check_unused_files
from scaffold.verify.rules.faked_work.registry import FAKED_WORK_RULES
from scaffold.verify.rules.incomplete_work.stubs import check_stubs
from scaffold.verify.rules.incomplete_work.vacuous_tests import check_vacuous_tests
from scaffold.verify.rules.weakened_checks.existing_tests import detect_weakened_tests

RULES = (
    *FAKED_WORK_RULES,
    *COMPANION_RULES,
    check_undeclared_modules,
    check_unused_definitions,
    check_unused_files,
)
SOURCE_GLOBS = ("*.py", "*.ts", "*.tsx", "*.js", "*.jsx", "*.mjs", "*.go", "*.rs")
MAX_CHANGED_FILES = 200


class Repository:
    def __init__(self, git_dir):
        self.command = ("git", "--git-dir", git_dir)
        self.reader = subprocess.Popen(
            (*self.command, "cat-file", "--batch"), stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.read_blob = lru_cache(maxsize=20_000)(self._read_blob)

    def run_git(self, *arguments):
        return subprocess.check_output((*self.command, *arguments), text=True, errors="replace")

    def list_blobs(self, commit):
        entries = self.run_git("ls-tree", "-rz", commit).split("\0")[:-1]
        fields = (entry.split(maxsplit=3) for entry in entries)
        return {path: blob for _, kind, blob, path in fields if kind == "blob"}

    def _read_blob(self, blob):
        """Return the content of `blob`, or a placeholder if it is large or the clone lacks it."""
        self.reader.stdin.write(f"{blob}\n".encode())
        self.reader.stdin.flush()
        _, _, *size = self.reader.stdout.readline().split()
        content = self.reader.stdout.read(int(size[0]) + 1)[:-1] if size else None
        return b"\0" if content is None or len(content) > MAX_SOURCE_BYTES else content


@dataclass(frozen=True)
class CommitContext(VerifyContext):
    repository: Repository | None = None
    blobs: dict = field(default_factory=dict)

    def read_after(self, path):
        return self.repository.read_blob(self.blobs[path]) if path in self.blobs else None


def build_commit_context(repository, base, head, steps=None):
    """Return the context of the build from `base` to `head`. By default each change is a step."""
    old_blobs, blobs = repository.list_blobs(base), repository.list_blobs(head)
    fields = iter(repository.run_git("diff", "-zM100%", "--name-status", base, head).split("\0"))
    changes = {}
    for status in filter(None, fields):
        source = next(fields) if status[0] == "R" else None
        path = next(fields)
        before, after = (
            blob and repository.read_blob(blob)
            for blob in (old_blobs.get(source or path), blobs.get(path))
        )
        changes[path] = FileChange(path, before, after, source)
    if steps is None:
        subject = repository.run_git("log", "-1", "--format=%s", head).strip()
        steps = [
            Step(f"1.{n}", "1", "modify", path, "", subject) for n, path in enumerate(changes, 1)
        ]
    return CommitContext(
        Path(), steps, (), changes, frozenset(blobs), repository=repository, blobs=blobs
    )


def check_weakened_tests(context):
    for rule, change, description, line in detect_weakened_tests(context):
        yield make_warning(rule, description, change.path, line, fix="")


def run_rules(context, include_basic=False, check_names=None):
    basic_rules = (check_stubs, check_vacuous_tests, check_weakened_tests) if include_basic else ()
    rules = [
        rule for rule in (*RULES, *basic_rules) if not check_names or rule.__name__ in check_names
    ]
    with memoization_scope():
        return [finding for rule in rules for finding in rule(context)]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("git_dirs", nargs="+", metavar="GIT_DIR")
    parser.add_argument("--commits", type=int, default=20, help="how many from each repository")
    parser.add_argument("--skip", type=int, default=0, help="how many to pass over first")
    parser.add_argument("--basic", action="store_true", help="add the stub and test rules")
    parser.add_argument("--glob", action="append", help="select commits by these paths instead")
    parser.add_argument(
        "--check",
        action="append",
        choices=[rule.__name__ for rule in RULES],
        metavar="NAME",
        help="run only the rule function with this name, such as check_placeholders",
    )
    options = parser.parse_args()
    build_count, rule_counts = 0, Counter()
    for git_dir in options.git_dirs:
        repository = Repository(git_dir)
        log = ("log", "--no-merges", "--min-parents=1", "--format=%h", f"-{options.commits}")
        for commit in repository.run_git(
            *log, f"--skip={options.skip}", "--", *(options.glob or SOURCE_GLOBS)
        ).split():
            context = build_commit_context(repository, f"{commit}^", commit)
            if len(context.changes) <= MAX_CHANGED_FILES:
                build_count += 1
                findings = run_rules(context, options.basic, options.check)
                for rule, _, message, path, line, _ in findings:
                    rule_counts[rule] += 1
                    print(rule, git_dir, commit, f"{path}:{line}", message, flush=True)
        repository.reader.communicate()
    print(*(f"{count:6} {rule}" for rule, count in sorted(rule_counts.items())), sep="\n")
    print(f"{rule_counts.total()} findings in {build_count} builds.")


if __name__ == "__main__":
    main()
