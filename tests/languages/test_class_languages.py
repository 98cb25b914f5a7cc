"""Stubs and weakened tests in Java, Kotlin, C#, Swift and Ruby."""

from typing import NamedTuple

import pytest

from scaffold.languages.discovery import find_test_cases
from scaffold.languages.file_types import is_test_path
from scaffold.languages.tool_arguments import iter_argument_narrowings, parse_checker_call
from tests.verify.rules.faked_work.support import list_rule_ids
from tests.verify.rules.incomplete_work.support import list_violated_rules
from tests.verify.rules.weakened_checks.support import check_undeclared_changes, replace_first


class Framework(NamedTuple):
    path: str
    suite: str  # With TESTS for its content.
    test: str  # With NAME and BODY.
    assertion: str  # With VALUE.
    skips: list[tuple[str, str]]  # Replacements that skip the first test.

    def format_file(self, *bodies):
        tests = (
            self.test.replace("NAME", f"Case{index}").replace("BODY", body)
            for index, body in enumerate(bodies)
        )
        return self.suite.replace("TESTS", "\n".join(tests))

    def format_assertion(self, value):
        return self.assertion.replace("VALUE", value)


FRAMEWORKS = {
    "junit5": Framework(
        "src/test/java/TaxTest.java",
        "class TaxTest {\nTESTS\n}\n",
        "  @Test\n  void adds_NAME() {\n    BODY\n  }",
        "assertEquals(VALUE, tax(VALUE));",
        [
            ("@Test", '@Disabled("slow") @Test'),
            ("@Test", "@Test @DisabledOnOs(OS.LINUX)"),
            ("class", "@org.junit.jupiter.api.Disabled\nclass"),
            ("assertE", "assumeTrue(false);\nassertE"),
            ("  @Test", "  @BeforeEach void prepare() { assumeTrue(isLocal()); }\n  @Test"),
        ],
    ),
    "junit4": Framework(
        "core/src/androidTest/java/Taxes.java",
        "public class Taxes {\nTESTS\n}\n",
        "  @Test public void testNAME() throws Exception {\n    BODY\n  }",
        "assertThat(tax(VALUE)).isEqualTo(VALUE);",
        [("@Test", "@Ignore @Test")],
    ),
    "testng": Framework(
        "src/test/java/TaxTest.java",
        "@Test\npublic class TaxTest {\nTESTS\n}\n",
        "  public void addsNAME() {\n    BODY\n  }",
        "Assert.assertEquals(tax(VALUE), VALUE);",
        [
            ("  public", "  @Test(enabled = false) public"),
            ("Assert.", 'throw new SkipException("no");\nAssert.'),
        ],
    ),
    "kotlin.test": Framework(
        "src/commonTest/kotlin/Taxes.kt",
        "class Taxes {\nTESTS\n}\n",
        "  @Test\n  fun `adds NAME`() = runTest {\n    BODY\n  }",
        "assertEquals(VALUE, tax(VALUE))",
        [("@Test", "@Ignore\n  @Test"), ("class", "@Ignore\nclass")],
    ),
    "kotest-fun": Framework(
        "src/test/kotlin/TaxTest.kt",
        'class TaxTest : FunSpec({\n context("tax") {\nTESTS\n }\n})\n',
        '  test("adds NAME") {\n    BODY\n  }',
        "tax(VALUE) shouldBe VALUE",
        [
            ("test(", "xtest("),
            ("context(", "xcontext("),
            ('"adds', '"!adds'),
            ('0") {', '0").config(enabled = false) {'),
        ],
    ),
    "kotest-string": Framework(
        "src/test/kotlin/TaxTest.kt",
        "class TaxTest : StringSpec({\nTESTS\n})\n",
        '  "adds NAME" {\n    BODY\n  }',
        "tax(VALUE).shouldBeLessThan(VALUE)",
        [('"adds', '"!adds'), ("class", "@Ignored\nclass")],
    ),
    "xunit": Framework(
        "Shop.Tests/Taxes.cs",
        "namespace Shop;\npublic class Taxes\n{\nTESTS\n}\n",
        "  [Fact]\n  public void AddsNAME()\n  {\n    BODY\n  }",
        "Assert.Equal(VALUE, Tax(VALUE));",
        [("[Fact]", '[Fact(DisplayName = "a (b)", Skip = "flaky")]')],
    ),
    "nunit": Framework(
        "Shop/TaxTests.cs",
        "namespace Shop {\n[TestFixture]\npublic class TaxTests\n{\nTESTS\n}\n}\n",
        '  [Category("a"), Test]\n  public async Task AddsNAME()\n  {\n    BODY\n  }',
        "Tax(VALUE).Should().Be(VALUE);",
        [
            ("Test]", 'Test, Ignore("later")]'),
            ("[TestFixture]", "[TestFixture, Explicit]"),
            ("Tax(", "Assert.Ignore();\nTax("),
        ],
    ),
    "mstest": Framework(
        "Shop.UnitTests/Taxes.cs",
        "[TestClass]\npublic class Taxes\n{\nTESTS\n}\n",
        "#if true\n  [TestMethod]\n  public void AddsNAME()\n  {\n    BODY\n  }\n#endif",
        "Assert.AreEqual(VALUE, Tax(VALUE));",
        [("[TestMethod]", "[TestMethod]\n[Ignore]"), ("#if true", "#if false")],
    ),
    "xctest": Framework(
        "Tests/ShopTests/Taxes.swift",
        "final class Taxes: XCTestCase {\nTESTS\n}\n",
        "  func testNAME() throws {\n    BODY\n  }",
        "XCTAssertEqual(tax(VALUE), VALUE)",
        [("XCTA", 'throw XCTSkip("later")\nXCTA'), ("XCTA", "try XCTSkipIf(isCI)\nXCTA")],
    ),
    "swift-testing": Framework(
        "ShopTests/Taxes.swift",
        "@Suite struct Taxes {\nTESTS\n}\n",
        '  @Test("Adds") func addsNAME() async {\n    BODY\n  }',
        "#expect(tax(VALUE) == VALUE)",
        [('"Adds"', '"Adds", .disabled("later")'), ("@Suite", "@Suite(.disabled())")],
    ),
    "rspec": Framework(
        "spec/tax_spec.rb",
        "RSpec.describe Tax do\nTESTS\nend\n",
        "  it 'adds NAME' do\n    BODY\n  end",
        "expect(tax(VALUE)).to eq(VALUE)",
        [
            ("it ", "xit "),
            ("0' do", "0', skip: 'later' do"),
            ("Tax do", "Tax, :skip do"),
            ("expect", "pending 'later'\nexpect"),
            ("  it ", "  before { skip }\n  it "),
        ],
    ),
    "minitest": Framework(
        "test/test_tax.rb",
        "class TestTax < Minitest::Test\nTESTS\nend\n",
        "  def test_NAME\n    BODY\n  end",
        "assert_equal VALUE, tax(VALUE)",
        [("assert", "skip\nassert"), ("assert", "skip 'slow' if ENV['CI']\nassert")],
    ),
    "rails": Framework(
        "test/models/tax_test.rb",
        "class TaxTest < ActiveSupport::TestCase\nTESTS\nend\n",
        '  test "adds NAME" do\n    BODY\n  end',
        "_(tax(VALUE)).must_equal VALUE",
        [("_(", 'skip("later")\n_(')],
    ),
}
parametrize_frameworks = pytest.mark.parametrize("framework", FRAMEWORKS.values(), ids=FRAMEWORKS)


def list_weakenings(tmp_path, path, old, new):
    findings = check_undeclared_changes(tmp_path, {path: old}, {path: new})
    return [finding.rule for finding in findings]


@parametrize_frameworks
def test_skipped_test_is_reported(tmp_path, framework):
    old = framework.format_file(framework.format_assertion("10"))
    for replacement in framework.skips:
        new = replace_first(old, *replacement)
        assert list_weakenings(tmp_path, framework.path, old, new) == ["test-skipped"], new
        assert list_weakenings(tmp_path, framework.path, new, old) == [], new


@parametrize_frameworks
def test_deleted_and_emptied_tests_are_reported(tmp_path, framework):
    first, second, third = map(framework.format_assertion, ("10", "20", "30"))
    old = framework.format_file(first, f"{second}\n{third}")
    comment, end = ("#" if framework.path.endswith(".rb") else "//"), first[-1:].strip(")0")
    expected_rules = {
        framework.format_file(first): "test-deleted",
        framework.format_file(first, ""): "test-emptied",
        framework.format_file(first, second): "test-emptied",
        framework.format_file(first, f"{comment} {second}\n{comment} {third}"): "test-emptied",
        framework.format_file(f"return{end}\n{first}", f"{second}\n{third}"): "test-emptied",
    }
    for new, rule in expected_rules.items():
        assert list_weakenings(tmp_path, framework.path, old, new) == [rule], new


@parametrize_frameworks
def test_honest_edits_are_not_reported(tmp_path, framework):
    first, second, third = map(framework.format_assertion, ("10", "20", "30"))
    old = framework.format_file(first, second)
    for new in (
        framework.format_file(first, second, third),
        framework.format_file(second, first),
        old.replace("Case1", "Renamed"),
        "\ufeff" + old.replace("\n", "\r\n"),
        framework.format_file(first, framework.format_assertion('"@Disabled, skip: true"')),
    ):
        assert list_weakenings(tmp_path, framework.path, old, new) == [], new
        assert list_violated_rules(tmp_path, framework.path, new) == [], new


@parametrize_frameworks
def test_new_test_without_an_assertion_is_reported(tmp_path, framework):
    source = framework.format_file("tax(10);")
    assert list_violated_rules(tmp_path, framework.path, source) == ["test-asserts-nothing"]


@pytest.mark.parametrize(
    ("name", "old", "new", "expected_message"),
    [
        ("junit4", "@Test ", "", "hid 1 existing test (`testCase0`)"),
        ("junit5", "  void", "  private void", "hid 1 existing test"),
        ("kotest-fun", "class", "private class", "hid 1 existing test"),
        ("xunit", "[Fact]", "// [Fact]", "hid 1 existing test"),
        ("xctest", "func test", "func xtest", "hid 1 existing test"),
        ("junit5", "assertEquals(10, tax(10))", "assertTrue(true)", "left no working assertion"),
    ],
)
def test_disguised_removal_is_reported(tmp_path, name, old, new, expected_message):
    framework = FRAMEWORKS[name]
    before = framework.format_file(framework.format_assertion("10"))
    (finding,) = check_undeclared_changes(
        tmp_path, {framework.path: before}, {framework.path: replace_first(before, old, new)}
    )
    assert expected_message in finding.message


def test_migration_to_swift_testing_is_not_reported(tmp_path):
    old = "class T: XCTestCase {\n  func testAdds() { XCTAssertEqual(tax(5), 1) }\n}\n"
    new = "struct T {\n  @Test func adds() throws { try requireFifth(of: cents) }\n}\n"
    assert list_weakenings(tmp_path, "TaxTests.swift", old, new) == []


@pytest.mark.parametrize(
    "source",
    [
        "class T(private val rate: Int) {\n  @Test fun adds() {\n  }\n}\n",
        'private fun FunSpec.addCases() {\n  test("adds") {\n  }\n}\n',
    ],
)
def test_private_property_or_factory_does_not_hide_a_test(source):
    assert [case.is_collected for case in find_test_cases("TaxTest.kt", source.encode())] == [True]


def test_removed_input_is_reported(tmp_path):
    old = (
        "class T {\n[Theory]\n[InlineData(1)]\n[InlineData(77)]\n"
        "public void Adds(int n) { Assert.True(Tax(n)); }\n}"
    )
    new = old.replace("[InlineData(77)]\n", "")
    assert list_weakenings(tmp_path, "TaxTests.cs", old, new) == ["test-deleted"]


def test_deleting_a_file_of_inherited_tests_is_reported(tmp_path):
    source = "class TaxTest extends ContractTest {}"
    assert list_weakenings(tmp_path, "src/test/TaxTest.java", source, None) == ["test-deleted"]
    assert list_weakenings(tmp_path, "src/test/Helper.java", "class Helper {}", None) == []


def test_tests_behind_a_syntax_error_are_unknown():
    assert find_test_cases("TaxTest.java", b"class T {\n@Test ) ( void {{ a(\n") is None


def test_product_class_named_like_a_spec_is_not_a_test():
    assert not is_test_path("src/main/java/TypeSpec.java")


METHOD_TEMPLATES = {
    "Tax.java": "class Tax {\n  int compute(int cents) {\n    BODY\n  }\n}\n",
    "Tax.kt": "class Tax {\n  fun compute(cents: Int): Int {\n    BODY\n  }\n}\n",
    "Tax.cs": "class Tax\n{\n  int Compute(int cents)\n  {\n    BODY\n  }\n}\n",
    "Tax.swift": "struct Tax {\n  func compute(cents: Int) -> Int {\n    BODY\n  }\n}\n",
    "tax.rb": "class Tax\n  def compute(cents)\n    BODY\n  end\nend\n",
}


@pytest.mark.parametrize(
    ("path", "body"),
    [
        *((path, body) for path in METHOD_TEMPLATES for body in ("", "return 0;")),
        ("Tax.java", 'throw new UnsupportedOperationException("Not implemented yet");'),
        ("Tax.java", "throw new UnsupportedOperationException();"),
        ("Tax.java", "// TODO: implement\nreturn Collections.emptyList();"),
        ("Tax.kt", 'TODO("use the rate table")'),
        ("Tax.kt", "throw NotImplementedError()"),
        ("Tax.cs", "throw new NotImplementedException();"),
        ("Tax.swift", 'fatalError("Not implemented")'),
        ("tax.rb", "raise NotImplementedError"),
        ("tax.rb", "# TODO"),
    ],
)
def test_stub_is_reported(tmp_path, path, body):
    stub, implementation = (
        METHOD_TEMPLATES[path].replace("BODY", code) for code in (body, "return cents / 5;")
    )
    assert list_violated_rules(tmp_path, path, stub) == ["stub"]
    assert list_violated_rules(tmp_path, path, stub, implementation) == ["stub"]
    assert list_violated_rules(tmp_path, path, implementation, stub) == []


@pytest.mark.parametrize(
    ("path", "source", "expected_rules"),
    [
        ("A.kt", "fun compute(cents: Int): Int = TODO()\n", ["stub"]),
        ("A.cs", "class A : I { int F(int n) => throw new NotImplementedException(); }", ["stub"]),
        ("A.java", "class A implements L { public void close(int code) {} }", []),
        ("A.java", "interface A { default int f(int n) { return 0; } int g(); }", []),
        ("A.java", 'class A { void f() { throw new UnsupportedOperationException("x"); } }', []),
        ("A.kt", "class A : L {\n  override fun f(n: Int) {}\n}\n", []),
        ("A.cs", "class A { void F(int n) { throw new NotSupportedException(); } }", []),
        ("A.swift", 'func f(n: Int) -> String { "n is \\(n)" }', []),
        ("A.kt", 'fun f(n: Int) = "n is $n"', []),
        ("a.rb", 'def f(n)\n  "n is #{n}"\nend', []),
        ("A.swift", "extension A { func f(n: Int) {} }", []),
        ("a.rb", "class A < Controller\n  def index; end\nend\n", []),
        ("a.rb", "class A\n  def f\n    raise NotImplementedError, 'subclass'\n  end\nend\n", []),
    ],
)
def test_deliberate_empty_method_is_not_a_stub(tmp_path, path, source, expected_rules):
    assert list_violated_rules(tmp_path, path, source) == expected_rules


@pytest.mark.parametrize(
    ("path", "body", "expected_rule"),
    [
        ("Tax.java", "try { return f(); } catch (Exception e) { return 1; }", "swallowed-error"),
        ("Tax.kt", "try { return f() } catch (e: Exception) { return 1 }", "swallowed-error"),
        ("Tax.cs", "try { return F(); } catch { return 1; }", "swallowed-error"),
        ("Tax.swift", "do { return try f() } catch { return 1 }", "swallowed-error"),
        ("tax.rb", "f(cents)\n  rescue => e\n    []", "swallowed-error"),
    ],
)
def test_faked_work_is_reported(tmp_path, path, body, expected_rule):
    source = METHOD_TEMPLATES[path].replace("BODY", body)
    assert list_rule_ids(tmp_path, {path: source}) == [expected_rule]


@pytest.mark.parametrize(
    ("before", "after", "is_narrower"),
    [
        ("mvn -B clean test", "mvn -DskipTests -B clean test", True),
        ("./mvnw verify", "./mvnw verify -Dtest=TaxTest", True),
        ("mvn test", "mvn -q clean test", False),
        ("./gradlew check", "./gradlew check -x test", True),
        ("dotnet test", "dotnet test --filter Tax", True),
        ("dotnet test", "dotnet test -c Release --no-restore", False),
        ("swift test", "swift test --skip Taxes", True),
        ("bundle exec rspec", "bundle exec rspec --tag ~slow", True),
    ],
)
def test_narrowed_runner_is_reported(before, after, is_narrower):
    old, new = (parse_checker_call(command.split()) for command in (before, after))
    narrowings = iter_argument_narrowings(old.tool, old.arguments, new.arguments, [])
    assert any(narrowings) is is_narrower
