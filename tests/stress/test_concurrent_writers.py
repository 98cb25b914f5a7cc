"""Concurrent commands that write to the same files."""

import shutil

from tests.stress.support import ForkedCommand, run_forked


def test_32_mixed_writers_lose_no_update(populated_project):
    shutil.rmtree(populated_project.root / ".scaffold/.local/parsed")
    commands = [["done", "1.1"], ["done", "1.2"], ["audit", "--fix"], ["memory", "init"]]
    for n in range(4):
        populated_project.write_file(
            f"{n}.md", f"## Summary\nSitting {n}\n\n## Decisions\n- Choice {n}\n"
        )
        commands += [
            ["note", f"Note {n}"],
            ["add", f"extra{n}.py", "--phase", "2"],
            ["block" if n % 2 else "drop", ["2.1", "2.2", "3.1", "3.2"][n], "--reason", f"Why {n}"],
            ["session", "say", f"Reply {n}"],
            ["session", "checkpoint", f"State {n}"],
            ["flush", f"{n}.md"],
            ["vault", "log", f"{n}.md", "--vault", "vault"],
        ]
    writers = [ForkedCommand(populated_project.root, *command) for command in commands]
    results = [writer.wait() for writer in writers]
    assert [result.exit_code for result in results] == [0] * 32, results
    run_forked(populated_project.root, "audit")
    assert (
        populated_project.get_statuses()["1.1"] == populated_project.get_statuses()["1.2"] == "[x]"
    )
    contents = populated_project.read_all_files()
    for path_prefix, markers in {
        "plans/PROGRESS": ("Note ", "extra", "Why "),
        "plans/BUILD": ("extra",),
        ".scaffold/demo/seal": ("extra",),
        "sessions/": ("Reply ", "State "),
        "memory/decisions": ("Choice ",),
        "memory/daily-logs": ("Sitting ",),
        "vault/": ("Sitting ",),
    }.items():
        text = b"".join(
            contents[path] for path in contents if path.startswith(path_prefix)
        ).decode()
        assert not [
            f"{marker}{n}" for marker in markers for n in range(4) if f"{marker}{n}" not in text
        ], path_prefix
