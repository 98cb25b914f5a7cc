import pytest

from tests.memory.support import MemoryProject


@pytest.fixture
def memory(tmp_path, monkeypatch):
    return MemoryProject(tmp_path / "my shop", monkeypatch)
