import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scaffold.core.errors import ScaffoldError
from scaffold.plan.models import Plan
from tests.plan.markdown_parser.support import (
    format_steps,
    get_unplaced_reasons,
    list_gate_commands,
    parse_plan,
)

PLAIN_PLAN = """\
# Sales tax

Carts ignore tax. Add it to every total.

## Decisions

- Rates are basis points.

## Out of scope

- Refunds in `shop/refund.py`

## Phase 1: Add the rates

Keep it as small as those in `shop/cart.py`.

- Create `shop/vat.py`: one rate a country

Gotcha: never use floats.

```python
RATES = {"de": 1900}
```

Run: `python3 -m unittest tests.test_vat`
Expected: `OK`

## End-to-end verification

```bash
python3 -m shop
```

Expected output:

```text
Total: 11.90
```
"""

SUPERPOWERS_PLAN = """\
# Sales Tax Implementation Plan

> **For agentic workers:** REQUIRED SUB-SKILL: Use superpowers:executing-plans.

**Goal:** Add tax.

**Architecture:** One table of rates.

### Task 1: Rates

**Files:**
- Create: `shop/vat.py`
- Test: `tests/test_vat.py`

- [ ] **Step 1: Write the failing test**

```python
assert rate("de") == 1900
```

- [ ] **Step 2: Run it to see it fail**

Run: `pytest tests/test_vat.py`
Expected: FAIL

- [ ] **Step 3: Run it again**

Run: `pytest tests/test_vat.py`
Expected: PASS

- [ ] **Step 4: Commit**

```bash
git commit -am "Add rates"
```
"""

GSD_PLAN = """\
---
phase: 02-tax
files_modified: [shop/vat.py, shop/cart.py]
---
<objective>
Add tax.
</objective>
<execution_context>
@~/workflows/execute-plan.md
</execution_context>
<tasks>
<task type="auto">
  <name>Task 1: Rates</name>
  <files>shop/vat.py, shop/cart.py</files>
  <read_first>shop/refund.py</read_first>
  <action>
    Keep one rate a country.
  </action>
  <verify><automated>test -f shop/vat.py &amp;&amp; pytest -q</automated></verify>
</task>
</tasks>
<output>
After completion, create `.planning/phases/02-tax/SUMMARY.md`
</output>
"""


def test_plain_plan_keeps_prose_fields_without_duplication():
    plan = parse_plan(PLAIN_PLAN)
    [phase] = plan.phases
    assert (plan.title, plan.goal) == ("Sales tax", "Carts ignore tax. Add it to every total.")
    assert plan.decisions == ["Rates are basis points."]
    assert plan.non_goals == ["Refunds in `shop/refund.py`"]
    assert (phase.id, phase.title, phase.gotchas) == ("1", "Add the rates", ["Never use floats."])
    assert phase.pattern == "Keep it as small as those in `shop/cart.py`."
    assert [(step.change, step.line) for step in phase.steps] == [("one rate a country", 17)]
    assert (phase.details, plan.context) == ('```python\nRATES = {"de": 1900}\n```', "")
    [final] = plan.final_gates
    assert (final.kind, final.expect.output) == ("e2e", "Total: 11.90")


def test_superpowers_plan_omits_only_workflow_text():
    plan = parse_plan(SUPERPOWERS_PLAN)
    assert (plan.title, plan.goal) == ("Sales Tax", "Add tax.")
    assert plan.context == "**Architecture:** One table of rates."
    assert format_steps(plan) == ["create shop/vat.py", "create tests/test_vat.py"]
    assert list_gate_commands(plan) == ["pytest tests/test_vat.py"]
    assert 'assert rate("de") == 1900' in plan.phases[0].details
    assert not re.search("Commit|FAIL|Files", plan.phases[0].details)
    assert [item.line for item in plan.unplaced] == [23, 34]


def test_task_tags_parse_as_sections_with_source_line_numbers():
    plan = parse_plan(GSD_PLAN, ["shop/cart.py", "shop/refund.py"])
    assert (plan.goal, plan.context) == ("Add tax.", "")
    assert format_steps(plan) == ["create shop/vat.py", "modify shop/cart.py"]
    assert plan.phases[0].steps[0].line == 14
    assert list_gate_commands(plan) == ["test -f shop/vat.py && pytest -q"]
    assert "Keep one rate a country." in plan.phases[0].details


@pytest.mark.parametrize(
    "template",
    [
        "## Phase {n} — {title}\n- Create `{path}`\n",
        "# Task {n}: {title}\n- Create `{path}`\n",
        "## {n}. {title}\n- [ ] {n}.1 Create `{path}`\n",
        "- [ ] {n}. {title}\n  - [ ] {n}.1 Create `{path}`\n",
        "**Step {n}: {title}**\n\n- Create `{path}`\n\n",
        "## Chunk {n}\n### Task {n}: {title}\n- Create `{path}`\n",
        "## Schritt {n}: {title}\nDatei: `{path}`\n",
        "## 阶段{n}：{title}\n- 新建 `{path}`\n",
    ],
)
def test_finds_phases_in_each_form(template):
    text = template.format(n=1, title="Rates", path="a.py") + template.format(
        n=2, title="Sums", path="b.py"
    )
    actual = [(phase.id, phase.title, phase.steps[0].path) for phase in parse_plan(text).phases]
    assert actual == [("1", "Rates", "a.py"), ("2", "Sums", "b.py")]


def test_phase_title_may_match_a_section_role():
    plan = parse_plan(
        "## Changes\n### 1. Context\n- Create `a.py`\n### 2. Examples\n- Create `b.py`\n"
    )
    assert format_steps(plan) == ["create a.py", "create b.py"]


def test_fileless_instruction_is_a_step_only_in_fileless_phase():
    plan = parse_plan(
        """
        ## 1. Rates
        - [ ] 1.1 Create `shop/vat.py`
        - [ ] 1.2 Implement the lookup
        ## 2. Launch
        - [x] 2.1 Set the key in the dashboard
        """
    )
    assert format_steps(plan) == ["create shop/vat.py", "task"]
    assert plan.phases[1].steps[0].started
    assert list(get_unplaced_reasons(plan)) == [
        "Implement the lookup",
        "Set the key in the dashboard",
    ]


@pytest.mark.parametrize("text", ["", "We might add tax.", "## Phase 1: Think\n- Add tax"])
def test_a_text_with_no_files_has_no_steps(text):
    plan = parse_plan(text)
    assert (plan.title, format_steps(plan)) == ("plan", [])


@pytest.mark.parametrize("text", [PLAIN_PLAN, SUPERPOWERS_PLAN, GSD_PLAN])
def test_a_file_saved_on_windows_reads_the_same(text):
    assert parse_plan("\ufeff" + text.replace("\n", "\r\n")) == parse_plan(text)


@given(
    st.lists(
        st.sampled_from((PLAIN_PLAN + SUPERPOWERS_PLAN + GSD_PLAN).split("\n"))
        | st.text(max_size=12)
    )
)
def test_arbitrary_lines_give_valid_plan_without_commit_gates(lines):
    plan = parse_plan("\n".join(lines))
    assert Plan.model_validate(plan.model_dump()) == plan
    assert not any(command.startswith("git commit") for command in list_gate_commands(plan))
    for phase in plan.phases:
        paths = [step.path for step in phase.steps if step.path]
        assert len(paths) == len(set(paths))


@pytest.mark.parametrize("remark", ["**Commit: `feat: rates`**", "**Important:**", "Goal:"])
def test_a_remark_before_the_tasks_does_not_hide_them(remark):
    plan = parse_plan(f"## Phase 1: Rates\n\n{remark}\n\n- [ ] Create `shop/vat.py`\n")
    assert format_steps(plan) == ["create shop/vat.py"]


def test_a_plan_copied_from_a_terminal_has_its_phases():
    plan = parse_plan(
        "Step 1: Rates\n\n- Create shop/vat.py\n\nStep 2: Sums\n\n- Create shop/sum.py\n\n"
        "Verification\n\nmake test\n"
    )
    assert [phase.title for phase in plan.phases] == ["Rates", "Sums"]
    assert [gate.command for gate in plan.final_gates] == ["make test"]


def test_plain_headings_that_each_list_files_are_phases():
    plan = parse_plan("# Tax\n## Add rates\n- Create `a.py`\n## Use them\n- Create `b.py`\n")
    assert [phase.title for phase in plan.phases] == ["Add rates", "Use them"]


@pytest.mark.parametrize(
    ("text", "message"),
    [("- a\n" * 300_000, "limit of 1,000,000 characters"), (">" * 5000, "nested too deeply")],
    ids=["huge", "deep"],
)
def test_text_over_limit_is_rejected(text, message):
    with pytest.raises(ScaffoldError, match=message):
        parse_plan(text)
