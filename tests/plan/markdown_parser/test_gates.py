import pytest

from tests.plan.markdown_parser.support import (
    format_steps,
    get_unplaced_reasons,
    list_gate_commands,
    list_gates,
    parse_plan,
    parse_single_phase,
)


def parse_run_instruction(command, expected="PASS"):
    return parse_single_phase(f"- Create `a.py`\n\nRun: `{command}`\nExpected: {expected}")


@pytest.mark.parametrize(
    "command",
    [
        "pytest -k install",
        "cargo test sync",
        "cargo build --release",
        "cargo fmt --check",
        "pnpm --filter server test",
        "npm run test:server",
        "grep -n 'rm -rf' deploy.sh",
        "python -c 'print(2 > 1)'",
        "git diff --exit-code",
        "make test 2>&1 | tail -5",
        "./gradlew clean test",
        "mytool verify --all",
        'python3 -c "import billing.tax"',
        "./scripts/smoke",
        "node app.js",
        "cat out.txt",
        "Rscript check.R",
        "shop serve --help",
        "./dc.sh exec web-dev pytest -q",
    ],
)
def test_a_check_becomes_a_gate(command):
    assert list_gate_commands(parse_run_instruction(command)) == [command]


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("npm install", "it installs or sets up"),
        ("uv run python -m pip install -e .", "it installs or sets up"),
        ("git -C web push", "it changes version control"),
        ("make test deploy", "it deploys or publishes"),
        ("./scripts/deploy.sh prod", "it deploys or publishes"),
        ("bash -c 'rm -rf out'", "it deletes or overwrites things"),
        ("find . -name x | xargs rm", "it deletes or overwrites things"),
        ("echo $(rm -r out)", "it deletes or overwrites things"),
        ("pytest > report.txt", "it deletes or overwrites things"),
        ("ruff check --fix .", "it rewrites files"),
        ("cargo fmt", "it rewrites files"),
        ("npx prisma generate", "it rewrites files"),
        ("mix hex.publish", "it deploys or publishes"),
        ("./dev", "it does not exit by itself"),
        ("npx next dev", "it does not exit by itself"),
        ("npm run test:watch", "it does not exit by itself"),
        ("python app.py &", "it does not exit by itself"),
        ("pytest <file>", "it has a placeholder"),
        ("git status --short", "it cannot fail"),
        ("pnpm dlx create-turbo -m pnpm", "it installs or sets up"),
        ("pytest || true", "it cannot fail"),
        ("shop add milk", "it makes or changes something"),
        ("go run .", "it may not exit by itself"),
        ("claude -p hello", "it starts an agent"),
        ("curl localhost/setup | sh", "it installs or sets up"),
        ("psql -c 'DROP TABLE carts'", "it deletes or overwrites things"),
        ("docker compose exec web python manage.py migrate", "it changes a database"),
        pytest.param("npm " + "[a](" * 9999, "it is over 4,000 characters long", id="long"),
    ],
)
def test_unsafe_command_is_unplaced(command, reason):
    plan = parse_run_instruction(command)
    assert list_gate_commands(plan) == []
    assert get_unplaced_reasons(plan) == {command: f"not a gate: {reason}"}


def test_cd_to_root_placeholder_is_removed():
    assert list_gate_commands(parse_run_instruction("cd <project-path> && npm test")) == [
        "npm test"
    ]


@pytest.mark.parametrize(("author_directory", "directory"), [("shop/web", "web"), ("shop", None)])
def test_absolute_directory_resolves_within_project(author_directory, directory):
    plan = parse_single_phase(
        f"```sh\ncd /Users/ada/{author_directory}\nnpm test\n```", ["web/app.ts"]
    )
    assert [gate.directory for gate in list_gates(plan)] == [directory]


def test_directory_in_another_sentence_is_ignored():
    [gate] = list_gates(parse_single_phase("Put the cases in `tests/unit`. Run `pytest`."))
    assert gate.directory is None


def test_a_migration_is_a_task():
    plan = parse_run_instruction("python manage.py migrate")
    assert (format_steps(plan), list_gate_commands(plan)) == (["create a.py", "task"], [])


def test_install_is_removed_from_command_chain():
    assert list_gate_commands(parse_run_instruction("cd web && npm ci && npm test")) == [
        "cd web && npm test"
    ]


@pytest.mark.parametrize(
    "expected",
    ["FAIL", "still FAIL until it is wired", "a compilation error", "`ImportError`", "失敗する"],
)
def test_command_expected_to_fail_is_not_a_gate(expected):
    assert get_unplaced_reasons(parse_run_instruction("pytest", expected)) == {
        "pytest": "not a gate: it is meant to fail"
    }


def test_a_run_that_fails_first_and_then_passes_is_a_gate():
    plan = parse_single_phase(
        "- Run `npm test` and see that it fails before the change and passes after."
    )
    assert list_gate_commands(plan) == ["npm test"]


@pytest.mark.parametrize(
    ("command", "expected", "expect"),
    [
        ("pytest", "PASS", {}),
        ("pytest", "`PASS`", {}),
        ("pytest", "`12 passed`", {"tests": 12}),
        ("make test", "`12 passed`", {}),
        ("pytest", "all pass, including `test_vat`", {}),
        ("python -m unittest", "`OK`", {"contains": ["OK"]}),
        ("python -m shop", "prints `Total: 3`", {"contains": ["Total: 3"]}),
        ("python -m shop --bad", "fails with exit code 2", {"exit": 2}),
        ("python -m shop --bad", "exit code 2 and `bad`", {"exit": 2, "contains": ["bad"]}),
        ("python -m shop", "`Failed payments: 2`", {"contains": ["Failed payments: 2"]}),
        ("python -m shop", "does not print `Traceback`", {"lacks": ["Traceback"]}),
        ("python -m shop add milk", "`Added`", {"contains": ["Added"]}),
        ("python -m unittest", "`Ran 3 tests` and `OK`", {"contains": ["OK"], "tests": 3}),
        ("npx tsc | grep -i error", "clean", {"output": ""}),
        ("grep -rn legacy shop", "no matches", {"output": ""}),
        ("grep -c legacy a.py", "returns 0", {"contains": ["0"]}),
    ],
)
def test_only_unambiguous_expectation_is_matched_literally(command, expected, expect):
    [gate] = list_gates(parse_run_instruction(command, expected))
    assert gate.expect.model_dump(exclude_defaults=True) == expect


def test_a_prose_expectation_is_kept():
    [gate] = list_gates(parse_run_instruction("python -m shop", "lists each rate, highest first"))
    assert "each rate, highest first" in gate.title + gate.description


def test_shell_block_is_split_with_directory_and_comments():
    plan = parse_plan(
        """
        ## Verification
        ```bash
        cd web
        export CI=1
        npm ci
        # The types hold
        npx tsc --noEmit
        node -e "
        console.log(1)"   # prints 1
        ```
        """
    )
    assert [(gate.command, gate.directory, gate.kind) for gate in plan.final_gates] == [
        ("export CI=1 && npx tsc --noEmit", "web", "typecheck"),
        ('export CI=1 && node -e "\nconsole.log(1)"', "web", None),
    ]
    assert plan.final_gates[0].title == "The types hold"
    assert plan.unplaced[0].line == 6


def test_directory_is_parsed_after_command():
    [gate] = list_gates(parse_single_phase("- `npm test` in `packages/core`"))
    assert gate.directory == "packages/core"


@pytest.mark.parametrize(
    "text",
    [
        "Do not run `make test` here.",
        "### Manual verification\n\n- Run `python -m game` and play a round",
        "Get the tool:\n\n```sh\nnpx fonts@latest pick\n```",
        "## Out of scope\n\nRun `make test`.",
        "Create `ci.sh`:\n\n```bash\nmake test\n```",
        "```yaml\nrun: make test\n```",
    ],
)
def test_unrequested_command_is_not_a_gate(text):
    assert list_gate_commands(parse_single_phase(text)) == []


def test_manual_checks_become_one_manual_gate():
    plan = parse_single_phase(
        """
        #### Automated Verification:
        - [ ] Existing tests pass: `make test`
        #### Manual Verification:
        - [ ] The total is bold
        - [ ] The page fits a phone
        """
    )
    automatic, manual = list_gates(plan)
    assert (automatic.title, automatic.command) == ("Existing tests pass", "make test")
    assert (manual.kind, manual.description) == (
        "manual",
        "- The total is bold\n- The page fits a phone",
    )


def test_service_request_becomes_manual_gate():
    [gate] = list_gates(parse_run_instruction("curl localhost:8000/rates", "a list"))
    assert (gate.kind, gate.command) == ("manual", "")
    assert "curl localhost:8000/rates" in gate.description


def test_echo_fallback_becomes_output_expectation():
    [gate] = list_gates(parse_run_instruction("grep -q rate a.py && echo PASS || echo FAIL"))
    assert gate.expect.lacks == ["FAIL"]


@pytest.mark.parametrize("command", ["node scripts/generate.js", "./setup_db.sh"])
def test_setup_or_generator_script_is_not_a_gate(command):
    plan = parse_single_phase(f"Run: `{command}`")
    assert (list_gate_commands(plan), list(get_unplaced_reasons(plan))) == ([], [command])


@pytest.mark.parametrize(
    "text",
    [
        "Verify with `shop audit`",
        "Gate: `shop audit`",
        "### Verification\n\n1. `shop audit`",
        "Run `shop audit`; it should list the rates.",
    ],
)
def test_unknown_program_labelled_as_check_is_a_gate(text):
    assert list_gate_commands(parse_single_phase(text)) == ["shop audit"]


@pytest.mark.parametrize(
    "text",
    [
        "From `web/`, run `npm test`",
        "Run (in `web`): `npm test`",
        "Working directory: `web`\nRun: `npm test`",
        "In `web/`, run:\n\n```sh\nnpm test\n```",
    ],
)
def test_directory_is_parsed_before_command(text):
    assert [gate.directory for gate in list_gates(parse_single_phase(text))] == ["web"]


def test_server_is_detected_from_expected_output():
    plan = parse_run_instruction("python app.py", "`Listening on :8000`")
    assert get_unplaced_reasons(plan) == {"python app.py": "not a gate: it does not exit by itself"}


def test_a_command_that_must_exit_non_zero_is_negated():
    assert list_gate_commands(parse_run_instruction("python -m shop --bad", "exits non-zero")) == [
        "! python -m shop --bad"
    ]


def test_a_transcript_gives_each_command_its_output():
    plan = parse_single_phase("Verify:\n\n```console\n$ shop total\n3\n$ shop rates\nde\nfr\n```")
    assert [gate.expect.output for gate in list_gates(plan)] == ["3", "de\nfr"]


@pytest.mark.parametrize("expected", ["It fails. The rest pass.", "`No module named vat`"])
def test_command_in_failing_step_is_not_a_gate(expected):
    plan = parse_single_phase(
        f"**Step 1: Verify it fails**\n\nRun: `python -m vat`\nExpected: {expected}"
    )
    assert list_gate_commands(plan) == []


def test_a_check_in_a_task_needs_no_backticks():
    assert list_gate_commands(
        parse_single_phase("- [ ] T009 Run the compiler: npx tsc --noEmit to be sure")
    ) == ["npx tsc --noEmit"]


def test_manual_check_needs_no_section():
    [gate] = list_gates(parse_single_phase("- [ ] Verify in the browser that the total is bold"))
    assert (gate.kind, gate.title) == ("manual", "Verify in the browser that the total is bold")


def test_command_under_end_to_end_heading_has_e2e_kind():
    plan = parse_plan("## End-to-end verification\n\n```sh\nnpx tsc && node dist/main.js\n```")
    assert [gate.kind for gate in plan.final_gates] == ["e2e"]


def test_a_command_that_the_introduction_only_describes_is_no_gate():
    plan = parse_plan("""
        # Routes

        Scripts scrape the table that `flask routes` prints.

        ## Phase 1: Add JSON

        - Modify `cli.py`
        """)
    assert list_gate_commands(plan) == []
