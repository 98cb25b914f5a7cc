"""Reports as JUnit XML, with a test case for the verdict and each check, gate and finding."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from gates.models import GateOutcome
from scaffold.render.findings import format_finding_location
from scaffold.render.gates import format_gate_failure
from scaffold.render.reports.models import Report
from scaffold.render.style import finalize_text

_INVALID_XML_ESCAPES = {code: f"\\u{code:04x}" for code in (0xFFFE, 0xFFFF)}
_TAGS_BY_COUNT_ATTRIBUTE = {
    "tests": "testcase",
    "failures": "failure",
    "errors": "error",
    "skipped": "skipped",
}


def format_junit_report(report: Report) -> str:
    root = Element("testsuites", name=f"scaffold {report.command}")
    _add_checks(SubElement(root, "testsuite", name="checks"), report)
    _add_findings(SubElement(root, "testsuite", name="findings"), report)
    if report.command == "verify":  # `audit` runs before the work, when gates are expected to fail.
        _add_gates(SubElement(root, "testsuite", name="gates"), report)
    for element in (root, *root):
        element.attrib |= {
            name: str(len(list(element.iter(tag))))
            for name, tag in _TAGS_BY_COUNT_ATTRIBUTE.items()
        }
    indent(root)
    document = tostring(root, encoding="unicode").translate(_INVALID_XML_ESCAPES)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{document}'


def _add_checks(suite: Element, report: Report) -> None:
    verdict = _add_test_case(suite, "Verdict")
    if not report.ok:
        SubElement(verdict, "failure", message=report.headline)
    section_lines = (
        f"{title}: {line}" for title, lines in report.sections.items() for line in lines
    )
    SubElement(verdict, "system-out").text = "\n".join((report.headline, *section_lines))
    for check in report.checks:
        case = _add_test_case(suite, check.name)
        if tag := {"failed": "failure", "not checked": "skipped"}.get(check.state):
            SubElement(case, tag, message=check.summary)
        else:
            SubElement(case, "system-out").text = check.summary


def _add_findings(suite: Element, report: Report) -> None:
    for finding in report.findings:
        case = _add_test_case(suite, f"{finding.rule} {format_finding_location(finding)}")
        case.set("file", finding.path)
        if finding.line:
            case.set("line", str(finding.line))
        if finding.severity == "error":
            body = SubElement(case, "failure", message=finding.message, type=finding.rule)
        else:
            body = SubElement(case, "system-out")
        body.text = f"{finding.severity}: {finding.message}\nFix: {finding.fix}"


def _add_gates(suite: Element, report: Report) -> None:
    for run in report.runs:
        case = _add_test_case(suite, f"Gate {run.gate.id}: {run.gate.title}")
        case.set("time", f"{run.result.seconds:.3f}")
        if not run.passed:
            tag = "error" if run.result.outcome is GateOutcome.BROKEN else "failure"
            body = SubElement(case, tag, message=str(run.result.outcome))
            body.text = finalize_text(format_gate_failure(run))


def _add_test_case(suite: Element, name: str) -> Element:
    return SubElement(suite, "testcase", classname=f"scaffold.{suite.get('name')}", name=name)
