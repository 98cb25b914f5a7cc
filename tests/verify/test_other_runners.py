"""The rerun of original tests and `--deep`, through compilers and runners other than Python's."""

import pytest

from tests.runner_programs import link_runners
from tests.verify.test_original_tests import list_findings, verify_change

GO_SOURCE = """package bank

import "strconv"

func Fee(amount int) int { return min(amount/10, 50) }
"""
GO_TEST = """package bank

import "testing"

func TestCap(t *testing.T) {
	if got := Fee(9000); got != 50 {
		t.Errorf("got %d", got)
	}
}
"""
GO_LABEL = "\nfunc Label(n int) (string, error) {\n\treturn strconv.Itoa(n), nil\n}\n"
RUST_SOURCE = """pub fn fee(amount: u32) -> u32 {
    (amount / 10).min(50)
}

#[cfg(test)]
mod tests {
    #[test]
    fn caps() {
        assert_eq!(super::fee(9000), 50);
    }
}
"""
RUST_LABEL = "pub fn label(n: u32) -> Result<String, ()> {\n    Ok(n.to_string())\n}\n"
VITEST_TEST = """\
import { fee } from "./bank";
describe("fee", () => {
  it("is capped", () => {
    expect(fee(9000)).toBe(50);
  });
});
"""
CASES = {
    "go": (
        "go test ./...",
        {
            "go.mod": "module bank\n\ngo 1.21\n",
            "bank.go": GO_SOURCE.replace('import "strconv"', ""),
            "bank_test.go": GO_TEST,
        },
        {
            "bank.go": GO_SOURCE.replace("min(amount/10, 50)", "amount / 10") + GO_LABEL,
            "bank_test.go": GO_TEST.replace("50", "900"),
        },
    ),
    "cargo": (
        "cargo test --lib --offline",
        {
            "Cargo.toml": '[package]\nname = "bank"\nversion = "0.1.0"\nedition = "2021"\n',
            "src/lib.rs": RUST_SOURCE,
        },
        {"src/lib.rs": RUST_LABEL + RUST_SOURCE.replace(".min(50)", "").replace("50", "900")},
    ),
    "vitest": (
        "vitest run --globals",
        {
            "bank.ts": "export const fee = (n: number): number => Math.min(n / 10, 50);\n",
            "bank.test.ts": VITEST_TEST,
        },
        {
            "bank.ts": "export const fee = (n: number): number => n / 10;\n"
            "export async function label(n: number): Promise<string> { return `${n}` }\n",
            "bank.test.ts": VITEST_TEST.replace("50", "900"),
        },
    ),
}


@pytest.mark.parametrize("program", CASES)
def test_a_bent_test_and_an_untested_function_are_found(planned, monkeypatch, tmp_path, program):
    link_runners(monkeypatch, tmp_path, program, *(["rustc"] if program == "cargo" else []))
    gate, before, after = CASES[program]
    before = before | {".gitignore": "target/\nCargo.lock\nnode_modules/\n"}
    verdict = verify_change(planned, before, after, gate, deep=True)
    (finding,) = list_findings(verdict)
    assert "on 1 original test." in finding.message
    assert "50" in finding.message.split("was:")[1].partition("\n")[0]
    outcomes = {item.function.lower(): item.outcome for item in verdict.mutation_results}
    assert outcomes == {"fee": "noticed", "label": "not noticed"}
