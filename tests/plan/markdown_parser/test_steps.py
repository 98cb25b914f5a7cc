import pytest

from scaffold.plan.markdown_parser.parser import parse_markdown_plan
from tests.plan.markdown_parser.support import (
    format_steps,
    get_unplaced_reasons,
    parse_plan,
    parse_single_phase,
)

FILES = [
    "README.md",
    "shop/cart.py",
    "shop/tax.py",
    "shop/old/a.py",
    "shop/old/b.py",
    "web/admin/index.ts",
    "web/store/index.ts",
    "web/store/List.tsx",
    "tests/test_cart.py",
]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("- Create `shop/vat.py`", ["create shop/vat.py"]),
        ("- Modify: `shop/cart.py:12-40`", ["modify shop/cart.py"]),
        ("**File**: `shop/vat.py` (new)", ["create shop/vat.py"]),
        ("### cart.py — round the total", ["modify shop/cart.py"]),
        ("- [ ] T004 [P] [US1] Implement rates in shop/vat.py", ["create shop/vat.py"]),
        ("- [ ] T005 Implement rates; cache them in shop/tax.py", ["modify shop/tax.py"]),
        ("- Write migration `shop/0002_vat.py`", ["create shop/0002_vat.py"]),
        ("- Remove the rounding from `shop/cart.py`", ["modify shop/cart.py"]),
        ("- Delete `shop/cart.py` and `tax.py`", ["delete shop/cart.py", "delete shop/tax.py"]),
        ("- Delete `shop/old/`", ["delete shop/old/a.py", "delete shop/old/b.py"]),
        ("- Update `shop/*.py`", ["modify shop/cart.py", "modify shop/tax.py"]),
        ("- Update `shop/{cart,tax}.py`", ["modify shop/cart.py", "modify shop/tax.py"]),
        ("- Rename `shop/tax.py` → `vat.py`", ["rename shop/tax.py shop/vat.py"]),
        ("- Move `tax.py` to `shop/old/`", ["rename shop/tax.py shop/old/tax.py"]),
        ("```sh\ngit mv shop/tax.py shop/vat.py\n```", ["rename shop/tax.py shop/vat.py"]),
        ("- Update [cart.py](../../shop/cart.py)", ["modify shop/cart.py"]),
        ("- Update `/Users/ada/code/store/shop/cart.py`", ["modify shop/cart.py"]),
        ("- Create `web/(shop)/[[...id]]/page.tsx`", ["create web/(shop)/[[...id]]/page.tsx"]),
        ("- Create shop/__init__.py", ["create shop/__init__.py"]),
        ("- Create `vat.py` in `shop/old/`", ["create shop/old/vat.py"]),
        ("- Add `out.log` to `.gitignore`", ["create .gitignore"]),
        ("Datei: `shop/cart.py`", ["modify shop/cart.py"]),
        ("1. `shop/税率.py` を作成", ["create shop/税率.py"]),
        ("- Create `data.dat`", ["create data.dat"]),
        ("- Create `bin/release`", ["create bin/release"]),
        ("- Create `docs/Tax rules.md`", ["create docs/Tax rules.md"]),
        ("- Delete: `shop/tax.py:10-20`", ["modify shop/tax.py"]),
        ("- Delete lines 10-20 of `shop/tax.py`", ["modify shop/tax.py"]),
        ("- Remove `shop/tax.py`'s header", ["modify shop/tax.py"]),
        ("- `shop/tax.py` can be removed", ["delete shop/tax.py"]),
        ("- Replace `shop/tax.py` with `shop/vat.py`", ["rename shop/tax.py shop/vat.py"]),
        ("- Convert it: shop/tax.py → tax.pyi", ["rename shop/tax.py shop/tax.pyi"]),
        ("- Rename `shop/t*.py` to `*.pyi`", ["rename shop/tax.py shop/tax.pyi"]),
        ("- Move `shop/t*.py` to `lib/`", ["rename shop/tax.py lib/tax.py"]),
        ("- Move `f` from `tax.py` to `shop/f.py`", ["modify shop/tax.py", "create shop/f.py"]),
        ("- Update all files in `shop/old/`", ["modify shop/old/a.py", "modify shop/old/b.py"]),
        ("- Do not touch `shop/tax.py`, but update `shop/cart.py`", ["modify shop/cart.py"]),
        ("- [ ] **T001** Round in `shop/cart.py`", ["modify shop/cart.py"]),
        ("### Rounding [`shop/cart.py`]", ["modify shop/cart.py"]),
        ("Rates: `shop/vat.py`, one a country.", ["create shop/vat.py"]),
        ("```\nweb/\n└── +page.svelte  # NEW\n```", ["create web/+page.svelte"]),
        ("- `**.nvmrc**` — pin it", ["create .nvmrc"]),
        ("- **Files.** `shop/tax.py` (the rates)", ["modify shop/tax.py"]),
        ("- Create web/**tests**/a.ts", ["create web/__tests__/a.ts"]),
        ("- Create shop/**init**.py", ["create shop/__init__.py"]),
        ("- Crear `shop/iva.py`", ["create shop/iva.py"]),
    ],
)
def test_reads_the_action_on_a_path(line, expected):
    assert format_steps(parse_single_phase(line, FILES)) == expected


@pytest.mark.parametrize(
    "line",
    [
        "- Add rates, following the pattern in `shop/tax.py`",
        "- Do not modify `shop/tax.py`",
        "**File**: `shop/tax.py`\n**No changes required**",
        "- ~~Modify `shop/tax.py`~~",
        "- Eventually delete `shop/tax.py`",
        "**Files:**\n- Keep: `shop/tax.py`",
        "### Totals (before.png)",
        "### Context\n\n- Delete: `shop/cart.py` and `shop/tax.py` call `drop()`",
        "**File**: `shop/tax.py` — no change",
        "- Remove `shop/tax.py` imports",
        "- Copy `shop/tax.py` line by line",
        "- Add a call to `res.json` in Node.js at `/api/v1/rates`",
        "### References\n\n- `shop/tax.py` — the rates",
        "```md\n## Phase 2: Example\n- Delete `shop/tax.py`\n```",
        "```md\nAn example:\n\n```sh\nls\n```\n\n- Delete `shop/tax.py`\n```",
        "**Files:**\n- Test: `tests/test_cart.py`",
    ],
)
def test_a_path_that_is_only_mentioned_is_no_step(line):
    assert format_steps(parse_single_phase(f"- Create `shop/vat.py`\n\n{line}", FILES)) == [
        "create shop/vat.py"
    ]


def test_an_entry_about_part_of_a_file_does_not_delete_it():
    plan = parse_single_phase(
        """
        **Remove:**
        - `shop/cart.py` — the `legacy_total` function
        - `shop/tax.py` — no longer used
        """,
        FILES,
    )
    assert format_steps(plan) == ["modify shop/cart.py", "delete shop/tax.py"]


def test_table_yields_steps_and_ignores_feature_verbs():
    plan = parse_single_phase(
        """
        | File | Change |
        | --- | --- |
        | `shop/cart.py` | Delete item |
        | `shop/tax.py` | No change |
        | `shop/old/a.py` | Delete |
        """,
        FILES,
    )
    assert format_steps(plan) == ["modify shop/cart.py", "delete shop/old/a.py"]
    assert plan.phases[0].steps[0].change == "Delete item"


def test_tree_paths_are_joined_and_unannotated_files_are_skipped():
    plan = parse_single_phase(
        """
        ```
        store/
        ├── index.ts
        ├── List.tsx      # modified
        └── cart/
            └── Row.tsx   # NEW
        ```
        """,
        FILES,
    )
    assert format_steps(plan) == ["modify web/store/List.tsx", "create web/store/cart/Row.tsx"]


def test_new_file_without_directory_is_created_at_root():
    plan = parse_single_phase("- Update `List.tsx`\n- Create `Row.tsx`\n- Create `cart.py`", FILES)
    assert format_steps(plan) == ["modify web/store/List.tsx", "create Row.tsx", "create cart.py"]


@pytest.mark.parametrize(
    ("path", "reason"),
    [
        ("index.ts", "it could be web/admin/index.ts and web/store/index.ts"),
        ("docs/*.md", "it matches no file"),
        ("../other/main.py", "it is outside the project"),
        ("/etc/shop/cart.py", "it is outside the project"),
        ("shop/<name>.py", "its name is not settled"),
    ],
)
def test_unresolved_path_is_reported_with_line_number(path, reason):
    plan = parse_single_phase(f"- Update `{path}`", FILES)
    assert format_steps(plan) == []
    assert get_unplaced_reasons(plan) == {path: reason}
    assert plan.unplaced[0].line == 5


def test_file_has_one_step_per_phase_and_is_created_once():
    plan = parse_plan(
        """
        ## Phase 1: Rates
        - [x] Implement `rate()` in `shop/vat.py`
        - [ ] Implement `table()` in `shop/vat.py`
        ## Phase 2: Totals
        - [ ] Add `total()` to `vat.py`
        """
    )
    assert format_steps(plan) == ["create shop/vat.py", "modify shop/vat.py"]
    assert [phase.steps[0].started for phase in plan.phases] == [True, False]


def test_summary_file_is_assigned_to_phase_that_mentions_it():
    plan = parse_plan(
        """
        ## Phase 1: Tell people
        Mention it in the README.
        ## Phase 2: Rates
        - Create `shop/vat.py`
        ## Files to modify
        - `README.md` — explain the rates
        """,
        FILES,
    )
    step = plan.phases[0].steps[0]
    assert (step.path, step.change) == ("README.md", "explain the rates")


def test_annotation_does_not_apply_to_next_file():
    plan = parse_single_phase(
        "**Files:** `shop/tax.py` (delete), `shop/cart.py` (deleted-item case)", FILES
    )
    assert format_steps(plan) == ["delete shop/tax.py", "modify shop/cart.py"]


@pytest.mark.parametrize(
    ("extra_line", "file_count", "reason"),
    [
        ("", 201, "it matches 201 files and does not say which change"),
        ("- Modify: `Web/1.cs`", 3, "the plan names which of its files change"),
    ],
)
def test_vague_directory_is_not_expanded(extra_line, file_count, reason):
    files = [f"Shop.Web/{number}.cs" for number in range(file_count)]
    plan = parse_single_phase(f"- Modify: `Shop.Web/`\n{extra_line}", files)
    assert format_steps(plan) == (["modify Shop.Web/1.cs"] if extra_line else [])
    assert get_unplaced_reasons(plan) == {"Shop.Web/": reason}


@pytest.mark.parametrize("path", ["src/handlers/*.py", "src/handlers/"])
def test_glob_or_directory_yields_one_step_per_file(path):
    files = sorted(f"src/handlers/on_{number}.py" for number in range(40))
    assert format_steps(parse_single_phase(f"- Modify `{path}`", files)) == [
        f"modify {file}" for file in files
    ]


@pytest.mark.parametrize(
    "prose",
    ["A clone can make `AGENTS.md` a link.", "Attackers create `AGENTS.md` as a link."],
)
def test_the_introduction_adds_no_step(prose):
    plan = parse_plan(f"# Links\n\n{prose}\n\n## Phase 1: Refuse\n\n- Create `guard.py`\n")
    assert format_steps(plan) == ["create guard.py"]


def test_mentioned_file_is_unplaced_but_referenced_file_is_not():
    plan = parse_single_phase(
        "- Create `shop/vat.py`, like `shop/tax.py`\n\nSomehow `README.md` wants a line.", FILES
    )
    assert format_steps(plan) == ["create shop/vat.py"]
    assert get_unplaced_reasons(plan) == {
        "README.md": "the plan does not clearly say that it changes"
    }


def test_a_renamed_file_is_found_by_its_new_name():
    plan = parse_plan(
        "## Phase 1: A\n- Rename `tax.py` to `vat.py`\n## Phase 2: B\n- Modify `vat.py`", FILES
    )
    assert format_steps(plan) == ["rename shop/tax.py shop/vat.py", "modify shop/vat.py"]


def test_a_glob_is_not_renamed_to_one_file():
    plan = parse_single_phase("- Rename `shop/*.py` to `all.py`", FILES)
    assert (format_steps(plan), [*get_unplaced_reasons(plan).values()]) == (
        [],
        ["it does not say where each file goes"],
    )


def test_ambiguous_filename_resolves_to_directory_of_other_steps():
    files = ["src/app.py", "src/old.py", "src/sansio/app.py", "tests/app.py"]
    plan = parse_single_phase("- Delete `src/old.py`\n- Update the imports in `app.py`", files)
    assert format_steps(plan) == ["delete src/old.py", "modify src/app.py"]


def test_table_with_an_empty_header_row_is_parsed():
    plan = parse_markdown_plan(
        "## Phase 1: Rates\n\n- Create `shop/vat.py`\n\n|\n|-|-|\n| cart | Rename |\n", []
    )
    assert [step.path for step in plan.phases[0].steps] == ["shop/vat.py"]
