import json


def test_seal_that_redacted_fewer_secrets_still_detects_only_changes(project):
    first_secret, second_secret = "Gx7" + "plum42", "Hy8" + "pear53"
    command = f"DB_PASSWORD={first_secret} DB_PWD=[REDACTED] test -f a.txt"
    step = {"action": "create", "path": "a.txt"}
    phase = {"title": "One", "steps": [step], "gates": [{"command": command}]}
    project.write_file("plan.json", json.dumps({"title": "Demo", "phases": [phase]}))
    project.run_scaffold("plan", "plan.json", "--no-detect")
    (checklist,) = project.root.rglob("*CHECKLIST*.md")
    for path in (checklist, *project.root.glob(".scaffold/**/seal.json")):
        path.write_text(path.read_text().replace("[REDACTED]", second_secret))
    project.write_file("a.txt", "a\n")
    project.run_scaffold("done", "1.1")
    checklist.write_text(checklist.read_text().replace(first_secret, second_secret))
    assert "changed" in project.run_scaffold("verify", expected_status=1).stdout
