"""A scratch project in which to run the installed command, as a user would."""

import json
import subprocess
import sys
from pathlib import Path

import pexpect

SCAFFOLD_EXECUTABLE = str(Path(sys.executable).with_name("scaffold"))
REPOSITORY_ROOT = Path(__file__).parent.parent


class Project:
    def __init__(self, root, *, git=True):
        self.root = root
        root.mkdir(parents=True, exist_ok=True)
        if git:
            self.run_git("init", "-q", "-b", "main")
            self.commit_all()

    def run_command(self, *command, stdin="", cwd=".", timeout=120):
        return subprocess.run(
            command,
            cwd=self.root / cwd,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=timeout,
        )

    def run_git(self, *arguments):
        completed = self.run_command("git", *arguments)
        assert completed.returncode == 0, completed.stderr
        return completed.stdout.strip()

    def commit_all(self, message="work"):
        self.run_git("add", "-A")
        self.run_git("commit", "-q", "--allow-empty", "-m", message)
        return self.run_git("rev-parse", "HEAD")

    def run_scaffold(self, *arguments, expected_status=0, **options):
        """Run scaffold and assert its exit status, unless `expected_status` is None."""
        completed = self.run_command(SCAFFOLD_EXECUTABLE, *arguments, **options)
        assert "Traceback (most recent" not in completed.stderr, completed.stderr
        assert expected_status in (None, completed.returncode), (
            f"{completed.returncode}\n{completed.stdout}{completed.stderr}"
        )
        return completed

    def run_json(self, *arguments, **options):
        return json.loads(self.run_scaffold(*arguments, "--json", **options).stdout)

    def write_file(self, path, text):
        target = self.root / path
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(text if isinstance(text, bytes) else text.encode())
        return target

    def read_file(self, path):
        return (self.root / path).read_bytes().decode()

    def replace_in_file(self, path, old, new):
        text = self.read_file(path)
        assert old in text, f"{path} lacks {old!r}"
        self.write_file(path, text.replace(old, new))

    def read_all_files(self):
        """Return the content of every file that git does not ignore, by path."""
        names = self.run_git("ls-files", "-coz", "--exclude-standard").split("\0")
        return {
            name: (self.root / name).read_bytes() for name in names if (self.root / name).is_file()
        }

    def run_in_terminal(self, *arguments, answer):
        """Run scaffold on a pty, send `answer` to its prompt, and return its exit status and
        output.
        """
        child = pexpect.spawn(
            SCAFFOLD_EXECUTABLE, list(arguments), cwd=self.root, encoding="utf-8", timeout=60
        )
        child.expect_exact("[y/N]")
        output = child.before
        child.sendline(answer)
        output += child.read()
        child.close()
        return child.exitstatus, output
