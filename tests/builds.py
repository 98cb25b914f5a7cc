"""Test builds: the billing example, and small builds created from a plan given as a dict."""

import json
import re
import shutil

from scaffold.documents.loader import read_build, select_build_location
from scaffold.planning.create import create_build, prepare_plan
from scaffold.progress.add_steps import add_steps, resolve_file_actions
from scaffold.progress.complete import complete_steps
from tests.support import REPOSITORY_ROOT, Project

BILLING_EXAMPLE = REPOSITORY_ROOT / "examples/python-billing"


class PlannedProject(Project):
    """A project with a build named demo. Planning runs in this process, to keep tests quick."""

    def create_build(self, source, *, detect=False):
        plan_draft = prepare_plan(
            self.root, self.prepare_plan_source(source), use_model=False, detect=detect
        )
        return create_build(self.root, plan_draft, "demo")

    def prepare_plan_source(self, plan):
        """Return the file path for `plan`, which is a dict or a project-relative path."""
        if not isinstance(plan, dict):
            return str(self.root / plan)
        return str(self.write_file("../plan.json", json.dumps({"title": "Demo", **plan})))

    @property
    def location(self):
        return select_build_location(self.root, "demo")

    @property
    def build(self):
        return read_build(self.location)

    def get_document_path(self, kind):
        return self.location.paths[kind]

    def edit_document(self, kind, old, new):
        self.replace_in_file(self.get_document_path(kind), old, new)

    def remove_lines(self, kind, substring):
        lines = self.read_file(self.get_document_path(kind)).splitlines(keepends=True)
        assert any(substring in line for line in lines)
        self.write_file(
            self.get_document_path(kind), "".join(line for line in lines if substring not in line)
        )

    def set_status_by_hand(self, step_id, status="[x]"):
        text = self.read_file(self.get_document_path("PROGRESS"))
        new_text = re.sub(rf"(\| {re.escape(step_id)} \| )\[.\]", rf"\g<1>{status}", text)
        self.write_file(self.get_document_path("PROGRESS"), new_text)

    def get_statuses(self):
        return {step.id: step.status for step in self.build.steps}

    def add_step(self, path, **options):
        return add_steps(self.build, resolve_file_actions(self.build, [path]), **options)

    def complete_steps(self, *targets, **options):
        return complete_steps(self.build, targets, **options)


class BillingProject(PlannedProject):
    """Three phases: add money.py and its test; convert three files; delete, rename and tidy."""

    def __init__(self, root, *, git=True):
        shutil.copytree(BILLING_EXAMPLE / "before", root)
        shutil.copy(BILLING_EXAMPLE / "plan.md", root)
        super().__init__(root, git=git)
        self.create_build("plan.md")
        if git:
            self.commit_all("plan")

    def implement_phase(self, phase):
        """Make the file changes of `phase` without recording them."""
        for step in self.build.phases[str(phase)]:
            if removed_path := step.path if step.action == "delete" else step.source:
                (self.root / removed_path).unlink()
            if step.action != "delete":
                self.write_file(step.path, (BILLING_EXAMPLE / "after" / step.path).read_text())

    def complete_phases(self, last_phase=3):
        for phase in range(1, last_phase + 1):
            self.implement_phase(phase)
            assert self.complete_steps(phase=str(phase)).ok
        return self

    def restore_file(self, path):
        self.write_file(path, (BILLING_EXAMPLE / "before" / path).read_text())


def make_phase(*steps, gates=(), title="Work"):
    """Return a plan phase from steps such as "create a.py" and gates given as commands or dicts."""
    return {
        "title": title,
        "steps": [step if isinstance(step, dict) else _make_step(*step.split()) for step in steps],
        "gates": [gate if isinstance(gate, dict) else {"command": gate} for gate in gates],
    }


def _make_step(action, path, new_path=None):
    if new_path:
        return {"action": action, "from": path, "path": new_path}
    return {"action": action, "path": path}
