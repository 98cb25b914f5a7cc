import pytest

from tests.support import Project


@pytest.fixture
def plain_project(tmp_path):
    """A project without git or `memory init`; recall requires neither."""
    return Project(tmp_path / "my archive", git=False)
