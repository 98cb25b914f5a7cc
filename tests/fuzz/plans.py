"""Fuzz target: any text parses to a valid plan with in-project paths, or raises ScaffoldError."""

from tests.fuzz.harness import MARKDOWN_TOKENS, instrument_imports, run_fuzzer

with instrument_imports():
    from scaffold.plan.markdown_parser.parser import parse_markdown_plan
    from scaffold.plan.models import Plan

from tests.plan.markdown_parser.test_parser import GSD_PLAN, PLAIN_PLAN, SUPERPOWERS_PLAN

FILES = ["README.md", "shop/cart.py", "shop/old/a.py", "web/cart.py", "tests/test_cart.py"]
SEEDS = [
    PLAIN_PLAN,
    SUPERPOWERS_PLAN,
    GSD_PLAN,
    "- [x] 1. Rates\n  - [ ] 1.1 Move `shop/old/` to `lib/`\n  - Update `shop/{a,b}.py`, `*.md`\n",
    "## Changes\n| File | Action |\n|-|-|\n| `cart.py` → `b.py` | Rename |\n| a/c.py | New |\n",
    "## Files\n```\nshop/\n├── a.py  # NEW\n└── old/\n    └── a.py (delete)\n```\n",
    "## Verification\n```sh\ncd web\n$ npm ci && npm test # 3 passed\nok\ngit mv a.py b/\n```\n",
    "## Task 1\nFrom `web/`, run `make test` → `OK`\n\nManual check: open /home/a/p/src/b.py\n",
]
TOKENS = [*MARKDOWN_TOKENS, "`", "**", "../", "./", "/", "*", " → ", "Delete ", "Rename ", " to "]


def check_input(text):
    plan = parse_markdown_plan(text, FILES)
    assert Plan.model_validate(plan.model_dump()) == plan
    for step in (step for phase in plan.phases for step in phase.steps):
        for path in filter(None, (step.path, step.source)):
            assert not path.startswith(("/", "../")) and "*" not in path, path


if __name__ == "__main__":
    run_fuzzer(check_input, SEEDS, TOKENS)
