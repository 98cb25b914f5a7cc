import pytest

from tests.builds import make_phase


def list_messages(project, gate, *steps):
    project.write_file("Makefile", "lint:\n\truff check\n")
    project.write_file("web/package.json", '{"scripts": {"build": "tsc"}}')
    project.write_file(".gitignore", "dist/\n")
    result = project.create_build({"phases": [make_phase("create a.py", *steps, gates=[gate])]})
    return [finding.message for finding in result.findings if finding.rule == "gate-target-missing"]


@pytest.mark.parametrize(
    ("gate", "description"),
    [
        ({"command": "ls x", "directory": "api"}, "the directory `api`"),
        ("cd api && pytest", "the directory `api`"),
        ("./scripts/check.sh", "the file `scripts/check.sh`"),
        ("cd web && bash check.sh", "the file `web/check.sh`"),
        ("uv run pytest tests/test_a.py::test_b", "the file `tests/test_a.py`"),
        ("make lint e2e", "the make target `e2e`"),
        ("just e2e", "the just target `e2e`"),
        ("cd web && npm run build && npm test", "the package script `test`"),
        ("pnpm -C web test:unit src/a.test.ts", "the package script `test:unit`"),
        ("pnpm -C web test:unit", "the package script `test:unit`"),
    ],
)
def test_target_that_neither_exists_nor_is_planned_is_reported(planned, gate, description):
    (message,) = list_messages(planned, gate)
    assert f"needs {description}," in message


@pytest.mark.parametrize(
    ("gate", "steps"),
    [
        ("python3 a.py && make lint", ()),
        ("cd api && python3 main.py", ("create api/main.py",)),
        ("make e2e", ("modify Makefile",)),
        ("npm --prefix web test", ("modify web/package.json",)),
        ("cd app && ls src", ({"action": "task", "change": "Run `cargo new app`"},)),
        ("node dist/main.js", ()),
        ("mkdir out && cd out && python3 b.py", ()),
        ("(cd web && npm run build) && make lint", ()),
        ("npm test --workspace web", ()),
        ("cd web && yarn tsc", ()),
        ("cd web && pnpm vitest run src/a.test.ts", ()),
        ("uv run --directory web pytest test_a.py", ()),
    ],
)
def test_target_that_may_exist_when_the_gate_runs_is_not_reported(planned, gate, steps):
    assert list_messages(planned, gate, *steps) == []
