import pytest

from tests.plan.markdown_parser.support import (
    format_steps,
    get_unplaced_reasons,
    list_gate_commands,
    list_gates,
    parse_plan,
    parse_single_phase,
)

FILES = (
    "shop/cart.py",
    "shop/tax.py",
    "web/Menu.tsx",
    "web/@gen/client.ts",
    "README.md",
    "readme.txt",
)


def list_optional_flags(body):
    (phase,) = parse_single_phase(body, FILES).phases
    return [step.optional for step in phase.steps]


@pytest.mark.parametrize(
    "body",
    [
        "- Modify: `shop/cart.py` (optional)",
        "- Modify: `shop/cart.py` (only if the total is cached)",
        "- Modify: `shop/cart.py` — adjust the imports if needed",
        "- Update `README.md` with the new flag if necessary",
        "- Optional: create `shop/cache.py`",
        "- You may need to update `shop/cart.py`",
        "If the totals differ, fix `shop/cart.py`.",
        "If the totals differ:\n\n- Fix `shop/cart.py`",
        "### Caching (optional)\n\n**File**: `shop/cache.py` (new)",
        "- [ ]* 1.2 Write property tests in `tests/test_cart.py`",
        "- Update `shop/cart.py`:\n  - No changes needed if the names are kept",
        "| File | Change |\n|---|---|\n| `shop/cart.py` | Update imports if needed |",
        "- Modify: `web/*.tsx`",
        "### Step 2: Optional cleanup\n\n- Delete `shop/tax.py`",
        "- Create `tests/test_cart.py` if the cart has a seam",
        "```bash\ngit add shop/cart.py\n```",
        "The rounding goes through `shop/tax.py` afterwards.",
        "Update these components:\n\n- `Menu`: add a link\n- `Unknown`",
    ],
)
def test_conditional_or_inferred_step_is_optional(body):
    assert list_optional_flags(body) == [True]


@pytest.mark.parametrize(
    "body",
    [
        "- Modify `shop/cart.py`: raise an error if the cart is empty",
        "- Modify `shop/cart.py`: create the directory if needed",
        "- Add an optional discount to `shop/cart.py`",
        "- Modify: `web/Menu.tsx` (optional `size` prop)",
        "- Modify: `shop/cart.py`\n\nIf the linter complains, fix `shop/cart.py`.",
        "- Update `shop/cart.py`:\n  - Add a total\n  - Callers: no changes needed",
        "- Delete `web/*.tsx`",
        "- Modify `shop/cart.py` (if-else cleanup)",
        "- Modify `shop/cart.py`: add `discount` (optional)",
        "- In `shop/cart.py`, if the cart is empty return early",
        "### Harden `shop/cart.py`\n\nReject negative prices.",
    ],
)
def test_condition_that_describes_the_product_keeps_the_step_required(body):
    assert list_optional_flags(body) == [False]


@pytest.mark.parametrize(
    ("body", "expected_steps"),
    [
        (
            "Delete these two files, since nothing has imported them for a long time now:\n\n"
            "- `shop/cart.py`\n- `shop/tax.py` (superseded)",
            ["delete shop/cart.py", "delete shop/tax.py"],
        ),
        ("**Files:**\n\n- `shop/cart.py` and `shop/tax.py` require **no edits**", []),
        ("**File**: `shop/tax.py`\n**Changes**: **none.** It derives the rate.", []),
        ("Delete `shop/tax.py`. Keep only the imports that remain.", ["delete shop/tax.py"]),
        ("**File**: `shop/tax.py`\n**Changes**: Delete this file.", ["delete shop/tax.py"]),
        ("#### Update Readme.txt", ["modify readme.txt"]),
        (
            "```\nrepo/\n├── README.md  # UPDATED\n└── a.py  # Build it (unchanged)\n```",
            ["modify README.md"],
        ),
        ("Modify `README.md` to list:\n\n```\nyarn.lock\nout.json\n```", ["modify README.md"]),
        ("### Backend (out of scope)\n\n- Modify `shop/tax.py`", []),
        ("- Modify `@gen/client.ts`", ["modify web/@gen/client.ts"]),
        ("- Create `shop/vat.py`, as in `other/shop/vat.py`", ["create shop/vat.py"]),
        ("- Create `shop/{a, b}.py`", ["create shop/a.py", "create shop/b.py"]),
        ("- Modify shop/{cart.py,tax.py}", ["modify shop/cart.py", "modify shop/tax.py"]),
        ("- Create `db/{timestamp}_vat.sql`", ["create db/<timestamp>_vat.sql"]),
        ("- Create `db/XXXX_vat.py`", ["create db/<XXXX>_vat.py"]),
        ("- Create `locales/<lang>.json`", []),
        ("Update `docs/api.md` (if one exists).", []),
        (
            "### Components in `web/`\n\n| Name | Purpose |\n|---|---|\n| `Card.tsx` | A card |",
            ["create web/Card.tsx"],
        ),
        (
            "┌────────┬────────────┐\n│ Action │ File       │\n├────────┼────────────┤\n"
            "│ Create │ shop/disco │\n│        │ unts.py    │\n├────────┼────────────┤\n"
            "│ Delete │ README.md  │\n└────────┴────────────┘",
            ["create shop/discounts.py", "delete README.md"],
        ),
    ],
)
def test_file_steps(body, expected_steps):
    assert format_steps(parse_single_phase(body, FILES)) == expected_steps


def test_steps_follow_the_instructions_and_not_the_title():
    text = "## Phase 1: Delete `shop/tax.py`\n\n- Update `shop/cart.py`\n- Delete `shop/tax.py`"
    assert format_steps(parse_plan(text, FILES)) == ["modify shop/cart.py", "delete shop/tax.py"]


def test_file_with_an_unknown_verb_is_listed_wherever_it_is():
    text = (
        "# Shop\n\n## Files\n\n- More logs around `shop/tax.py`\n\n"
        "| Component | Purpose |\n|---|---|\n| `Card.tsx` | A card |\n\n"
        "## Phase 1: Cart\n\n- Modify `shop/cart.py`\n- Retries belong with `api/cart.py`\n\n"
        "## Testing\n\n- Cover it in `tests/test_cart.py`\n"
    )
    listed_paths = set(get_unplaced_reasons(parse_plan(text, FILES)))
    assert listed_paths == {"shop/tax.py", "Card.tsx", "api/cart.py", "tests/test_cart.py"}


@pytest.mark.parametrize(
    ("checks", "expected_commands"),
    [
        ("1. Run `python3 shop/app.py`\n2. Open the browser at http://localhost:5000", []),
        ("```bash\nnpx http-server dist -p 80\n```", []),
        ("- `pytest` shows the new tax tests failing, the others passing", []),
        ("- `pytest`: the new tests fail before the change and pass after", ["pytest"]),
        ("- `dotnet build src/.../Shop.csproj`\n- `go test ./shop/...`", ["go test ./shop/..."]),
        ("- Run `npm run test:smoke` against production", []),
        ("- Run `npm run build` in production mode", ["npm run build"]),
        ("- `cd web && npx tsc` (or `npm run build`)", ["cd web && npx tsc"]),
        ("- `cd /Users/me/shop && pytest`", ["pytest"]),
        ("- `git diff --exit-code uv.lock`", ["git diff --exit-code uv.lock"]),
    ],
)
def test_only_commands_that_can_pass_here_become_gates(checks, expected_commands):
    plan = parse_single_phase(f"- Modify `shop/cart.py`\n\n### Verify\n\n{checks}", FILES)
    assert list_gate_commands(plan) == expected_commands


def test_manual_check_with_a_request_is_one_gate():
    body = "Verify: start the app, and check by eye that `curl localhost:80` shows the total."
    assert [gate.kind for gate in list_gates(parse_single_phase(body))] == ["manual"]


def test_unknown_imperative_and_future_tense_give_optional_steps():
    body = (
        "Update `README.md`. Harden `shop/cart.py`. `shop/tax.py` will round. Keep `web/Menu.tsx`."
    )
    assert list_optional_flags(body) == [False, True, True]


def test_task_list_without_files_is_a_plan_only_if_it_has_a_check():
    text = "# Menu\n\n## Tasks\n\n- [ ] Add keyboard support\n- [ ] Add a compact header\n\n"
    assert format_steps(parse_plan(text)) == []
    plan = parse_plan(f"{text}## Commands\n\nFrom `web`: `npm run lint`, `npm test`.", FILES)
    assert format_steps(plan) == ["task", "task"]
    assert [gate.directory for gate in list_gates(plan)] == ["web", "web"]
