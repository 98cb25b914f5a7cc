"""A partly complete build with a step in each state, for the snapshots and the screenshot."""

from scaffold.progress.edit_steps import block_step
from tests.builds import PlannedProject, make_phase
from tui.screens import operation
from tui.views import details, results
from tui.widgets import run_status

PAGE_PATH = "app/[slug]/page.tsx"
INITIAL_FILES = {
    "db/schema.sql": "create table users (\n  id uuid primary key\n);\n",
    "lib/session.ts": "export const session = () => cookies().get('sid');\n",
    "lib/single-user.ts": "export const OWNER = 1;\n",
    "middleware.ts": "export default withSession();\n",
    "README.md": "# Notes\n",
    PAGE_PATH: """\
import { notFound } from "next/navigation";
import { OWNER } from "@/lib/single-user";

export default async function Page({ params }) {
  const notes = await notesOf(OWNER);
  if (!notes) notFound();
  return <NoteList notes={notes} />;
}
""",
}
UPDATED_PAGE = """\
import { notFound } from "next/navigation";
import { requireRole } from "@/lib/roles";

export default async function Page({ params }) {
  const { slug } = await params;
  const team = await requireRole(slug, "viewer");
  const notes = await notesOf(team.id);
  if (!notes) notFound();
  return <NoteList notes={notes} />;
}
"""
CHECK_SCRIPT = """\
grep -rl requireRole app | sort | sed 's/^/guarded: /'
echo "$(grep -rl requireRole app | wc -l | tr -d ' ') of 2 pages check the role"
"""


def make_step(action, path, change):
    return {"action": action, "path": path, "change": change}


def make_gate(title, command, **fields):
    return {"title": title, "command": command, **fields}


SHOWCASE_PLAN = {
    "title": "Team workspaces",
    "phases": [
        make_phase(
            make_step("modify", "db/schema.sql", "add `teams` and `members`"),
            make_step("create", "db/teams.ts", "queries for teams"),
            gates=[make_gate("The schema has teams", "grep -q teams db/schema.sql")],
            title="Store teams",
        ),
        make_phase(
            make_step("create", "lib/roles.ts", "`requireRole(slug, role)`"),
            make_step("modify", "lib/session.ts", "carry the current team"),
            gates=[make_gate("Roles are exported", "grep -q export lib/roles.ts")],
            title="Roles and sessions",
        ),
        make_phase(
            make_step("modify", "middleware.ts", "resolve the team from the path"),
            make_step("create", "app/[slug]/layout.tsx", "the team switcher"),
            make_step("create", "app/api/invite/route.ts", "email an invitation"),
            make_step("modify", PAGE_PATH, "show the team's notes, to a `viewer` or above"),
            make_step("create", "app/[slug]/settings/page.tsx", "members, for an `admin`"),
            gates=[
                make_gate(
                    "Every page checks the role",
                    "sh scripts/check.sh",
                    expect={"output": f"guarded: {PAGE_PATH}\n2 of 2 pages check the role"},
                )
            ],
            title="Team pages",
        )
        | {"gotchas": ["Answer 404, not 403, so that a team's name does not leak."]},
        make_phase(
            make_step("delete", "lib/single-user.ts", "nothing imports it now"),
            make_step("modify", "README.md", "explain teams"),
            gates=[make_gate("No single-user code is left", "! grep -r single-user app lib")],
            title="Retire single-user mode",
        ),
    ],
    "final_gates": [{"title": "An invited user can join", "kind": "manual"}],
}


def create_showcase_project(root):
    project = PlannedProject(root)
    for path, text in (INITIAL_FILES | {"scripts/check.sh": CHECK_SCRIPT}).items():
        project.write_file(path, text)
    project.commit_all()
    project.create_build(SHOWCASE_PLAN)
    for path in ("db/schema.sql", "db/teams.ts", "lib/roles.ts", "lib/session.ts"):
        project.write_file(path, f"{INITIAL_FILES.get(path, '')}export teams\n")
    assert project.complete_steps(phase="1").ok
    assert project.complete_steps(phase="2").ok
    project.write_file("lib/roles.ts", "export const requireRole = () => true;\n")
    project.write_file("middleware.ts", "export default withTeam(withSession());\n")
    project.write_file("app/[slug]/layout.tsx", "export default TeamSwitcher;\n")
    project.set_status_by_hand("3.1")
    project.complete_steps("3.2")
    block_step(project.build, "3.3", "no key for the mail service")
    project.write_file(PAGE_PATH, UPDATED_PAGE)
    return project


def freeze_displayed_times(set_attribute):
    set_attribute(details, "format_time_of_day", lambda timestamp=None: "14:05")
    set_attribute(details, "format_age", lambda timestamp: "just now")
    for module in (run_status, operation, results):
        set_attribute(module, "format_elapsed_time", lambda seconds: "0.4s")
