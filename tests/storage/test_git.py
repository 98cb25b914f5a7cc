"""Repeated git commands are run once only inside `reuse_git_outputs`."""

from scaffold.storage.git import resolve_commit, reuse_git_outputs


def test_outputs_are_reused_only_inside_the_context(project):
    project.commit_all()
    with reuse_git_outputs():
        first_commit = resolve_commit(project.root)
        project.write_file("new.txt", "text\n")
        project.commit_all()
        assert resolve_commit(project.root) == first_commit
    assert resolve_commit(project.root) != first_commit
