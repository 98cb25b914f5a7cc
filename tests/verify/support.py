"""Build a `VerifyContext` from files on disk, without git."""

from scaffold.documents.models import Step
from scaffold.verify.context import FileChange, VerifyContext


def make_verify_context(tmp_path, before, after, planned=None, gates=(), renames=None):
    """Write `before` overlaid with `after`, where None deletes; `renames` maps new paths to old.

    `planned` holds paths or steps, or maps paths to step descriptions. By default every change is
    planned.
    """
    before, after = _encode_files(before), _encode_files(after)
    renames = renames or {}
    overlaid = before | dict.fromkeys(renames.values()) | after
    current_files = {path: content for path, content in overlaid.items() if content is not None}
    for path, content in current_files.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_bytes(content)
    changes = {
        path: FileChange(path, before.get(renames.get(path, path)), content, renames.get(path))
        for path, content in after.items()
        if content != before.get(path) and path not in renames.values()
    }
    steps = _make_steps(changes, list(changes) if planned is None else planned)
    return VerifyContext(tmp_path, steps, gates, changes, frozenset(current_files))


def _encode_files(files):
    return {path: text.encode() if isinstance(text, str) else text for path, text in files.items()}


def _make_steps(changes, planned):
    texts = planned if isinstance(planned, dict) else {}
    return [
        item
        if isinstance(item, Step)
        else _make_step(number, item, changes.get(item), texts.get(item, ""))
        for number, item in enumerate(planned, 1)
    ]


def _make_step(number, path, change, text):
    action = "modify"
    if change and change.source:
        action = "rename"
    elif change and None in (change.before, change.after):
        action = "create" if change.before is None else "delete"
    return Step(f"1.{number}", "1", action, path, (change and change.source) or "", text)
