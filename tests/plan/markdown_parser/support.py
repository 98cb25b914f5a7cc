from textwrap import dedent

from scaffold.plan.markdown_parser.parser import parse_markdown_plan


def parse_plan(text, files=()):
    return parse_markdown_plan(dedent(text), list(files), "plan.md")


def parse_single_phase(body, files=()):
    return parse_plan(f"# Shop\n\n## Phase 1: Work\n\n{dedent(body)}\n", files)


def format_steps(plan):
    return [
        " ".join(filter(None, (step.action, step.source, step.path)))
        for phase in plan.phases
        for step in phase.steps
    ]


def list_gates(plan):
    return [gate for phase in plan.phases for gate in phase.gates] + plan.final_gates


def list_gate_commands(plan):
    return [gate.command for gate in list_gates(plan) if gate.command]


def get_unplaced_reasons(plan):
    return {item.text: item.reason for item in plan.unplaced}
