import pytest

from scaffold.documents.loader import parse_document_text, read_build
from scaffold.runner.tamper_guard import reread_document


def edit_statuses_manually(project):
    project.set_status_by_hand("1.2")
    project.set_status_by_hand("2.1", "[!]")


def complete_first_phase(project):
    project.complete_phases(1)


def rewrite_step_path(project):
    edit_statuses_manually(project)
    project.edit_document("PROGRESS", "billing/report.py", "billing/[x].py")


@pytest.mark.parametrize(
    ("change", "expects_parse"),
    [(edit_statuses_manually, False), (complete_first_phase, False), (rewrite_step_path, True)],
)
def test_reread_matches_parse_and_skips_it_for_status_edits(
    billing, monkeypatch, change, expects_parse
):
    before, parse, parse_calls = billing.build, parse_document_text, []
    change(billing)
    expected = read_build(billing.location, use_cache=False).progress
    monkeypatch.setattr(
        "scaffold.documents.editor.patch.parse_document_text",
        lambda *arguments: parse_calls.append(arguments) or parse(*arguments),
    )
    assert reread_document(before, before.progress) == expected != before.progress
    assert bool(parse_calls) == expects_parse
