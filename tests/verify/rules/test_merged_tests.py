import pytest

from tests.verify.rules.weakened_checks.support import check_undeclared_changes

PYTHON_BEFORE = """def test_small():
    assert fee([1, 9], "EUR") == 2
def test_large():
    assert fee([400, 500], "USD") == 50
"""
PYTHON_ROWS = """CASES = [
    Case(
        amounts=[1, 9],
        currency="EUR", expected=2),
    (
        [400, 500],
        "USD",
        50,
    ),
]
"""
PYTHON_TEST = """@pytest.mark.parametrize("row", CASES)
def test_rows(row):
    assert fee(*row[:-1]) == row[-1]
"""
SOURCES = {
    "test_a.py": (PYTHON_BEFORE, PYTHON_ROWS + PYTHON_TEST),
    "a.test.ts": (
        "it('small', () => {\n  expect(fee([1, 9], 'EUR')).toBe(2)\n})\n"
        "it('large', () => {\n  expect(fee([400, 500], 'USD')).toBe(50)\n})\n",
        "const CASES = [\n  {\n    input: [[1, 9], 'EUR'],\n    expected: 2\n  },\n"
        "  [\n    [400, 500], 'USD',\n    50\n  ],\n]\n"
        "it.each(CASES)('row', (row) => {\n  expect(fee(...row.input)).toBe(row.expected)\n})\n",
    ),
    "a_test.go": (
        "package a\nfunc TestLarge(t *testing.T) {\n\tif Fee(400, 500) != 50 {\n"
        '\t\tt.Errorf("wrong fee")\n\t}\n}\n',
        'package a\nvar CASES = []Row{\n\t{\n\t\tname: "large",\n\t\tin: Pair{400, 500},\n'
        "\t\tout: 50,\n\t},\n}\nfunc TestRows(t *testing.T) {\n\tfor _, row := range (CASES) {\n"
        "\t\trequire.Equal(t, row.out, Fee(row.in.a, row.in.b))\n\t}\n}\n",
    ),
    "Tests/FeeTests.swift": (
        "class FeeTests: XCTestCase {\n"
        "  func testSmall() {\n    XCTAssertEqual(fee([1, 9]), 2)\n  }\n"
        "  func testLarge() {\n    XCTAssertEqual(fee([400, 500]), 50)\n  }\n}\n",
        "struct FeeTests {\n  static let CASES: [Row] = [\n"
        "    Row(\n      amounts: [1, 9],\n      expected: 2),\n"
        "    Row(\n      amounts: [400, 500],\n      expected: 50),\n  ]\n"
        "  @Test(arguments: CASES)\n  func rows(_ row: Row) {\n"
        "    #expect(fee(row.amounts) == row.expected)\n  }\n}\n",
    ),
}


def list_rule_ids(tmp_path, before, after):
    return [finding.rule for finding in check_undeclared_changes(tmp_path, before, after)]


@pytest.mark.parametrize("path", SOURCES)
def test_rows_in_a_separate_constant_keep_their_tests(tmp_path, path):
    before, after = SOURCES[path]
    assert list_rule_ids(tmp_path, {path: before}, {path: after}) == []


@pytest.mark.parametrize("path", SOURCES)
@pytest.mark.parametrize(("old", "new"), [("400, 500", "1, 9"), ("CASES)", "OTHER_CASES)")])
def test_changed_row_or_unused_constant_is_a_deletion(tmp_path, path, old, new):
    before, after = SOURCES[path]
    after = after.replace(old, new)
    assert list_rule_ids(tmp_path, {path: before}, {path: after}) == ["test-deleted"]


@pytest.mark.parametrize(("module", "expected_rules"), [("table", []), ("other", ["test-deleted"])])
def test_rows_in_another_file_count_if_it_is_imported(tmp_path, module, expected_rules):
    after = {
        "tests/test_a.py": f"from tests.{module} import CASES\n{PYTHON_TEST}",
        "tests/table.py": PYTHON_ROWS,
    }
    assert list_rule_ids(tmp_path, {"tests/test_a.py": PYTHON_BEFORE}, after) == expected_rules
