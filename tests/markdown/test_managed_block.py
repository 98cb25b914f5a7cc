import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from scaffold.core.errors import ScaffoldError
from scaffold.markdown.managed_block import (
    remove_managed_block,
    set_managed_block,
    write_managed_block,
)

TEXT_FRAGMENTS = ["text", "\n", "\r\n", "\r", " ", "```", "# Title", "<!-- scaffold:rules:end -->x"]
TEXTS = st.lists(st.sampled_from(TEXT_FRAGMENTS), max_size=8).map("".join)


@given(st.sampled_from(["", "\ufeff"]), TEXTS, TEXTS)
@example("", "a\n\n", "b")
@example("", "```\nopen", "```\ncode\n```")
def test_removing_a_block_restores_the_exact_text(bom, text, body):
    text_with_block = set_managed_block(bom + text, "rules", body)
    assert set_managed_block(text_with_block, "rules", body) == text_with_block
    assert remove_managed_block(text_with_block, "rules") == bom + text


def test_a_block_is_refreshed_in_place_through_a_symlink(tmp_path):
    target, link = tmp_path / "AGENTS.md", tmp_path / "CLAUDE.md"
    target.write_bytes(b"Mine\r\n")
    link.symlink_to(target)
    assert write_managed_block(link, "rules", "stale")
    target.write_bytes(target.read_bytes() + b"Added later\r\n")
    assert write_managed_block(link, "rules", "new")
    assert not write_managed_block(target, "rules", "new")
    assert b"\r\nnew\r\n" in target.read_bytes() and b"stale" not in target.read_bytes()
    assert link.is_symlink()
    assert remove_managed_block(target.read_bytes().decode(), "rules") == "Mine\r\nAdded later\r\n"


@pytest.mark.parametrize("order", [("a", "b"), ("b", "a")])
@pytest.mark.parametrize("user_text", [None, "Mine", "Mine\n"])
def test_two_blocks_can_be_removed_in_either_order(tmp_path, order, user_text):
    path = tmp_path / "AGENTS.md"
    if user_text:
        path.write_text(user_text)
    for name in "ab":
        write_managed_block(path, name, name)
    text = path.read_text()
    for name in order:
        text = remove_managed_block(text, name)
    assert text == (user_text or "")


def test_start_marker_without_end_marker_is_rejected(tmp_path):
    path = tmp_path / "AGENTS.md"
    path.write_text("<!-- scaffold:rules:start -->\nMine\n")
    with pytest.raises(ScaffoldError, match=r"AGENTS\.md:1: .* one end marker"):
        write_managed_block(path, "rules", "new")


def test_markers_in_a_fence_are_ignored():
    example = f"```\n{set_managed_block('', 'rules', 'example')}```\n"
    assert remove_managed_block(example, "rules") == example
