import pytest

from scaffold.core.errors import ScaffoldError
from scaffold.memory.initialize import init_memory


def test_init_rejects_symlink_to_non_markdown_file(project, home):
    (home / ".profile").write_text("export A=1\n")
    (project.root / "AGENTS.md").symlink_to(home / ".profile")
    with pytest.raises(ScaffoldError, match="a file that is not markdown"):
        init_memory(project.root)
    assert (home / ".profile").read_text() == "export A=1\n"
