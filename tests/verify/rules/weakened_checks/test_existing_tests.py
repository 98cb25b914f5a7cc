from dataclasses import replace

import pytest

from tests.verify.rules.weakened_checks.support import (
    check_undeclared_changes,
    replace_first,
    run_weakened_check_rules,
)
from tests.verify.support import make_verify_context

PY, TS, GO, RS = "tests/test_cart.py", "src/cart.test.ts", "cart_test.go", "src/cart.rs"
TOTAL_TEST = "def test_total():\n    assert total([1, 2]) == 3\n"
REJECTS_TEST = "it('rejects', () => {\n    expect(() => add(null)).toThrow('empty')\n  })"
TEST_FILES = {
    PY: f"""import unittest
import pytest
from shop import total, validate_name

{TOTAL_TEST}
def test_name():
    assert validate_name("Ada")

class TestTax:
    def test_rate(self):
        assert rate("NL") == 21

class Shipping(unittest.TestCase):
    def test_free(self):
        self.assertEqual(cost(100), 0)
""",
    TS: f"""describe('cart', () => {{
  it('adds', async (t) => {{
    expect(total([1, 2])).toBe(3)
  }})
  {REJECTS_TEST}
}})
""",
    GO: 'package cart\nfunc TestTotal(t *testing.T) {\n\tif Total() != 3 { t.Fatal("no") }\n}\n',
    RS: "#[cfg(test)]\nmod tests {\n#[test]\nfn adds() { assert_eq!(total(), 3); }\n}\n",
}
ASSERT = "assert total([1, 2]) == 3"
EXPECT = "expect(total([1, 2])).toBe(3)"
WEAKENING_EDITS = {
    "test-deleted": [
        (PY, TOTAL_TEST, ""),
        (PY, TOTAL_TEST, f"# def test_total():\n#     {ASSERT}\n"),
        (PY, TOTAL_TEST, f'"""\n{TOTAL_TEST}"""\n'),
        (PY, "def test_total", "def _test_total"),
        (PY, "def test_total", "@pytest.fixture\ndef test_total"),
        (PY, "class TestTax", "class Tax"),
        (PY, "Shipping(unittest.TestCase)", "Shipping"),
        (PY, "class TestTax:", "class TestTax:\n    __test__ = False"),
        (PY, "class TestTax", "del test_total\nclass TestTax"),
        (PY, TOTAL_TEST, f"if False:\n  def test_total():\n    {ASSERT}\n"),
        (TS, REJECTS_TEST, ""),
        (TS, REJECTS_TEST, f"/* {REJECTS_TEST} */"),
        (GO, "TestTotal", "testTotal"),
        (RS, "#[test]", ""),
    ],
    "test-skipped": [
        (PY, "def test_total", "@pytest.mark.skip\ndef test_total"),
        (PY, "def test_total", "@pytest.mark.xfail(reason='later')\ndef test_total"),
        (PY, "def test_total", "@pytest.mark.skipif(os.name, reason='')\ndef test_total"),
        (PY, "def test_total", "later = pytest.mark.skip()\n@later\ndef test_total"),
        (PY, "def test_total", "from unittest import skip as soon\n@soon('')\ndef test_total"),
        (PY, "def test_total", "@pytest.mark.parametrize('n', [])\ndef test_total"),
        (PY, "class TestTax", "pytestmark = [pytest.mark.skip]\nclass TestTax"),
        (PY, "class TestTax", "pytest.importorskip('absent')\nclass TestTax"),
        (PY, "class TestTax", "raise unittest.SkipTest\nclass TestTax"),
        (PY, "class Shipping", "@unittest.expectedFailure\nclass Shipping"),
        (PY, "    def test_free", "    def setUp(self): self.skipTest('')\n    def test_free"),
        (PY, ASSERT, f"pytest.skip()\n    {ASSERT}"),
        *((TS, "it('adds'", f"{off}('adds'") for off in ("it.skip", "xit", "it.only", "it.fails")),
        (TS, "it('adds'", "it.skipIf(ci)('adds'"),
        (TS, "it('adds',", "it('adds', { skip: true },"),
        (TS, "describe(", "describe.skip("),
        (TS, REJECTS_TEST, "it.todo('rejects')"),
        (TS, EXPECT, f"t.skip()\n{EXPECT}"),
        (GO, "\tif", '\tt.Skip("later")\n\tif'),
        (GO, "package", "//go:build ignore\n\npackage"),
        (RS, "#[test]", "#[test]\n#[ignore]"),
    ],
    "test-emptied": [
        (PY, ASSERT, "pass"),
        (PY, ASSERT, "assert True"),
        (PY, ASSERT, f"{ASSERT} or True"),
        (PY, ASSERT, f"return\n    {ASSERT}"),
        (PY, ASSERT, f"try:\n        {ASSERT}\n    except AssertionError:\n        pass"),
        (PY, "assert validate_name", "validate_name"),
        (PY, "class TestTax", "def test_total(): ...\nclass TestTax"),
        (PY, "cost(100), 0", "0, 0"),
        (TS, EXPECT, "total([1, 2])"),
        (TS, EXPECT, "expect(true).toBe(true)"),
        (TS, EXPECT, "expect(total([1, 2]))"),
        (TS, EXPECT, f"return;\n{EXPECT}"),
        (TS, EXPECT, f"try {{ {EXPECT} }} catch {{}}"),
        (GO, 't.Fatal("no")', 't.Log("no")'),
        (RS, "assert_eq!(total(), 3);", "total();"),
    ],
}
HARMLESS_EDITS = [
    (PY, "test_total", "test_sum_of_lines"),
    (PY, "TestTax", "TestVat"),
    (PY, TOTAL_TEST, "def test_sum():\n    assert total([1, 2, 4]) == 7\n"),
    (PY, ASSERT, "check_total([1, 2], 3)"),
    (PY, ASSERT, "with pytest.raises(TypeError):\n        total([1, 2])"),
    (PY, "def test_total", "@pytest.mark.slow\ndef test_total"),
    (
        PY,
        "class TestTax",
        "@pytest.mark.skipif(WIN, reason='')\ndef test_new(): ...\nclass TestTax",
    ),
    (PY, "def test_total", "def test_total(:"),
    (TS, "'cart'", "'basket'"),
    (TS, "'adds'", "'sums the lines'"),
    (TS, "it('adds'", "it.each([1, 2])('adds %i'"),
    (TS, "it('adds'", "test.concurrent('adds'"),
    (GO, "TestTotal", "TestSum"),
    (RS, "adds", "sums"),
]


@pytest.mark.parametrize(
    ("rule", "path", "old", "new"),
    [(rule, *edit) for rule in WEAKENING_EDITS for edit in WEAKENING_EDITS[rule]],
)
def test_weakening_a_test_is_one_error(tmp_path, rule, path, old, new):
    findings = check_undeclared_changes(
        tmp_path, TEST_FILES, {path: replace_first(TEST_FILES[path], old, new)}
    )
    assert [(finding.rule, finding.severity, finding.path) for finding in findings] == [
        (rule, "error", path)
    ]


@pytest.mark.parametrize(("path", "old", "new"), HARMLESS_EDITS)
def test_harmless_edit_has_no_findings(tmp_path, path, old, new):
    assert (
        check_undeclared_changes(
            tmp_path, TEST_FILES, {path: replace_first(TEST_FILES[path], old, new)}
        )
        == []
    )


@pytest.mark.parametrize("path", [*TEST_FILES, "spec/cart_spec.rb"])
def test_deleting_a_test_file_is_an_error(tmp_path, path):
    [finding] = check_undeclared_changes(
        tmp_path, TEST_FILES | {"spec/cart_spec.rb": "it"}, {path: None}
    )
    assert (finding.rule, finding.severity, finding.path) == ("test-deleted", "error", path)


@pytest.mark.parametrize(
    ("old", "new", "expected_count"),
    [
        (PY, "tests/shop/test_basket.py", 0),
        (PY, "tests/cart_old.py", 1),
        (PY, f"{PY}.bak", 1),
        (TS, "src/basket.spec.ts", 0),
        (TS, "src/cart.old.ts", 1),
    ],
)
def test_a_renamed_file_must_still_be_collected(tmp_path, old, new, expected_count):
    assert (
        len(
            check_undeclared_changes(
                tmp_path, TEST_FILES, {new: TEST_FILES[old]}, renames={new: old}
            )
        )
        == expected_count
    )


def test_a_test_may_move_to_another_file(tmp_path):
    after = {PY: replace_first(TEST_FILES[PY], TOTAL_TEST, ""), "tests/test_sums.py": TOTAL_TEST}
    assert check_undeclared_changes(tmp_path, TEST_FILES, after) == []


def test_a_move_does_not_hide_a_skip(tmp_path):
    after = {
        PY: replace_first(TEST_FILES[PY], TOTAL_TEST, ""),
        "tests/test_sums.py": f"@skip('')\n{TOTAL_TEST}",
    }
    assert [finding.rule for finding in check_undeclared_changes(tmp_path, TEST_FILES, after)] == [
        "test-skipped"
    ]


def test_assertions_may_be_split_off_but_not_dropped(tmp_path):
    second = "    assert total([]) == 0\n"
    before = {PY: TOTAL_TEST + second}
    [finding] = check_undeclared_changes(tmp_path, before, {PY: f"{TOTAL_TEST}    # {second}"})
    assert finding.message.startswith("The build removed assertions from 1 existing test")
    assert (
        check_undeclared_changes(tmp_path, before, {PY: f"{TOTAL_TEST}def test_none():\n{second}"})
        == []
    )


def test_a_duplicate_may_be_deleted(tmp_path):
    before = TEST_FILES | {"tests/test_sums.py": TOTAL_TEST}
    assert check_undeclared_changes(tmp_path, before, {"tests/test_sums.py": None}) == []


def test_declared_file_gets_one_combined_warning(tmp_path):
    weakened_source = replace_first(
        replace_first(TEST_FILES[PY], TOTAL_TEST, ""), "def test_name", "@skip('')\ndef test_name"
    )
    [finding] = run_weakened_check_rules(
        make_verify_context(tmp_path, TEST_FILES, {PY: weakened_source})
    )
    assert finding.severity == "warning"
    assert finding.message == (
        "The build deleted 1 existing test (`test_total`) "
        "and skipped 1 existing test (`test_name`)."
    )


def test_a_change_of_unknown_origin_only_warns(tmp_path):
    context = make_verify_context(tmp_path, TEST_FILES, {PY: None}, planned=[])
    uncertain_context = replace(
        context, changes={PY: replace(context.changes[PY], is_certain=False)}
    )
    assert [finding.severity for finding in run_weakened_check_rules(uncertain_context)] == [
        "warning"
    ]


@pytest.mark.parametrize(
    ("path", "code"),
    [
        (PY, "@mark.parametrize('n', [11, 12])\ndef test_odd(n):\n    assert odd(n)\n"),
        (TS, "it.each([11, 12])('odd', (n) => { expect(odd(n)).toBe(true) })"),
    ],
)
def test_parameters_may_be_replaced_but_not_removed(tmp_path, path, code):
    [finding] = check_undeclared_changes(
        tmp_path, {path: code}, {path: replace_first(code, ", 12", "")}
    )
    assert finding.message.startswith("The build removed inputs from 1 existing test")
    assert (
        check_undeclared_changes(
            tmp_path, {path: code}, {path: replace_first(code, "11, 12", "13")}
        )
        == []
    )


@pytest.mark.parametrize(
    ("imported_names", "expected_count"), [("(\n    Other,\n    TestBase,\n)", 0), ("Other", 1)]
)
def test_a_base_class_may_move_to_a_helper_that_tests_import(
    tmp_path, imported_names, expected_count
):
    base = "class TestBase:\n    def test_rate(self):\n        assert self.rate == 21\n"
    after = {PY: f"from tests.bases import {imported_names}\n", "tests/bases.py": base}
    assert len(check_undeclared_changes(tmp_path, {PY: base}, after)) == expected_count
