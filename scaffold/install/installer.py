"""The `init` operation: install, update or remove a project's agent integration files."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from scaffold.agents.registry import AGENTS, HOOK_SPECS, OTHER_AGENT
from scaffold.agents.spec import SHARED_GUIDE_PATH
from scaffold.core.errors import ScaffoldError
from scaffold.install.agent_files import (
    GUIDE_BLOCK_NAME,
    InstallFiles,
    build_install_files,
    format_hook_command,
)
from scaffold.install.changeset import Changeset, InstallChange, remove_local_install_state
from scaffold.install.json_settings import MergeRecord, SettingsEntry, merge_json_settings
from scaffold.install.manifest import (
    GUIDE_PATHS,
    INSTALL_MANIFEST_PATH,
    TOML_MCP_PATHS,
    InstallManifest,
    read_install_manifest,
    serialize_install_manifest,
)
from scaffold.install.toml_editor import has_server_table, merge_server_table
from scaffold.markdown.managed_block import remove_managed_block, set_managed_block
from scaffold.storage.digests import hash_blob
from scaffold.storage.files import lock_directory, read_text_or_empty


@dataclass(frozen=True)
class InstallResult:
    agents: list[str]  # The agents installed after the operation.
    allow_gates: bool
    changes: list[InstallChange]
    user_edited_paths: list[str]  # Generated files that the user edited, which are left unchanged.
    dry_run: bool
    on_path: bool  # Whether hooks and the MCP entry will find `scaffold`.


def install_agents(
    root: Path,
    agents: Sequence[str] = (),
    *,
    allow_gates: bool | None = None,
    dry_run: bool = False,
) -> InstallResult:
    """Install `agents` in addition to those already installed; if there are none, detect them."""
    if root == Path.home().resolve():
        message = "Cannot install in the home directory: the settings would apply to every project."
        raise ScaffoldError(message, fix="Run `scaffold init` in a project.", path=root)
    with lock_directory(root):
        old_manifest = _load_or_infer_manifest(root)
        selected_agents = sorted({*old_manifest.agents, *agents}) or _detect_agents(root)
        gates_allowed = old_manifest.allow_gates if allow_gates is None else allow_gates
        return _apply_manifest(
            root,
            old_manifest,
            InstallManifest(agents=selected_agents, allow_gates=gates_allowed),
            dry_run,
        )


def uninstall_agents(
    root: Path, agents: Sequence[str] = (), *, dry_run: bool = False
) -> InstallResult:
    """Uninstall `agents`, or all agents if it is empty."""
    with lock_directory(root):
        old_manifest = _load_or_infer_manifest(root)
        remaining_agents = [
            agent for agent in old_manifest.agents if agents and agent not in agents
        ]
        return _apply_manifest(
            root,
            old_manifest,
            InstallManifest(agents=remaining_agents, allow_gates=old_manifest.allow_gates),
            dry_run,
        )


def _load_or_infer_manifest(root: Path) -> InstallManifest:
    """Read the manifest. If it is lost, infer it from content that matches what `init` writes."""
    manifest = read_install_manifest(root)
    block_marker = f"scaffold:{GUIDE_BLOCK_NAME}"
    if manifest.agents or block_marker not in read_text_or_empty(root / SHARED_GUIDE_PATH):
        return manifest
    agents = sorted(
        agent
        for agent, hooks in HOOK_SPECS.items()
        if format_hook_command(agent, hooks.events[0])
        in read_text_or_empty(root / hooks.settings_path)
    )
    if not agents:
        return manifest
    allow_gates = any(
        permissions.allow_gates_marker in read_text_or_empty(root / permissions.settings_path)
        for spec in AGENTS.values()
        if (permissions := spec.permissions)
    )
    install_files = build_install_files(root, agents, allow_gates=allow_gates)
    shared_paths = (*install_files.settings, SHARED_GUIDE_PATH, *TOML_MCP_PATHS.values())
    paths = map(Path, (*install_files.owned_files, *shared_paths))
    return InstallManifest(
        agents=agents,
        allow_gates=allow_gates,
        created=sorted(
            {str(created_path) for path in paths for created_path in (path, *path.parents[:-1])}
        ),
        digests={
            path: _compute_text_digest(text) for path, text in install_files.owned_files.items()
        },
        settings={
            path: MergeRecord(added=entries) for path, entries in install_files.settings.items()
        },
        server_tables=install_files.server_tables,
    )


def _detect_agents(root: Path) -> list[str]:
    detected_agents = sorted(
        spec.name
        for spec in AGENTS.values()
        if shutil.which(spec.name) or any((root / path).exists() for path in spec.detection_paths)
    )
    return detected_agents or [OTHER_AGENT.name]


def _apply_manifest(
    root: Path, old_manifest: InstallManifest, new_manifest: InstallManifest, dry_run: bool
) -> InstallResult:
    builder = _ChangesetBuilder(root, old_manifest, new_manifest)
    builder.stage_files(
        build_install_files(root, new_manifest.agents, allow_gates=new_manifest.allow_gates)
    )
    if not dry_run:
        builder.changeset.apply_changes(old_manifest.created)
        if old_manifest.agents and not new_manifest.agents:
            remove_local_install_state(root)
    changes = sorted(builder.changeset.changes)
    on_path = shutil.which("scaffold") is not None
    return InstallResult(
        new_manifest.agents,
        new_manifest.allow_gates,
        changes,
        sorted(builder.user_edited_paths),
        dry_run,
        on_path,
    )


class _ChangesetBuilder:
    """Stages file changes and records them in `new_manifest`."""

    def __init__(
        self, root: Path, old_manifest: InstallManifest, new_manifest: InstallManifest
    ) -> None:
        self._old_manifest = old_manifest
        self._new_manifest = new_manifest
        self.changeset = Changeset(root)
        self.user_edited_paths: set[str] = set()

    def stage_files(self, install_files: InstallFiles) -> None:
        self._stage_guides(install_files.guides)
        # Remove obsolete files first: through a symlink, one may be the same file as a required
        # one.
        for path in (
            *sorted(self._old_manifest.digests.keys() - install_files.owned_files.keys()),
            *install_files.owned_files,
        ):
            self._stage_owned_file(path, install_files.owned_files.get(path))
        for path in sorted({*self._old_manifest.settings, *install_files.settings}):
            self._stage_json_settings(path, install_files.settings.get(path, []))
        for agent, path in TOML_MCP_PATHS.items():
            self._stage_server_table(agent, path, install_files.server_tables.get(agent, ""))
        self._new_manifest.created = sorted(
            {*self._old_manifest.created, *self.changeset.list_created_paths()}
        )
        self.changeset.stage_text(
            INSTALL_MANIFEST_PATH,
            serialize_install_manifest(self._new_manifest) if self._new_manifest.agents else None,
        )

    def _stage_guides(self, bodies: dict[str, str]) -> None:
        """Update the managed blocks.

        An agent's guide that is a symlink to AGENTS.md keeps that file's block.
        """
        for path in GUIDE_PATHS:
            text = self.changeset.read_text(path)
            if path in bodies:
                text = set_managed_block(text, GUIDE_BLOCK_NAME, bodies[path], path=Path(path))
            elif not any(self.changeset.is_same_file(path, guide_path) for guide_path in bodies):
                text = remove_managed_block(text, GUIDE_BLOCK_NAME, Path(path))
            self._stage_shared_file(path, text)

    def _stage_owned_file(self, path: str, text: str | None) -> None:
        current_digest = _compute_text_digest(self.changeset.read_text(path))
        recorded_digest = self._old_manifest.digests.get(path)
        if text is not None and current_digest == _compute_text_digest(text):
            self._new_manifest.digests[path] = current_digest
        elif self.changeset.exists(path) and current_digest != recorded_digest:
            self.user_edited_paths.add(path)
            if text is not None and recorded_digest:
                self._new_manifest.digests[path] = recorded_digest
        else:
            self.changeset.stage_text(path, text)
            if text is not None:
                self._new_manifest.digests[path] = _compute_text_digest(text)

    def _stage_json_settings(self, path: str, entries: list[SettingsEntry]) -> None:
        previous = self._old_manifest.settings.get(path, MergeRecord())
        text, record = merge_json_settings(self.changeset.read_text(path), entries, previous, path)
        self._stage_shared_file(path, text)
        if record.added:
            self._new_manifest.settings[path] = record

    def _stage_server_table(self, agent: str, path: str, table: str) -> None:
        previous_table = self._old_manifest.server_tables.get(agent, "")
        if not table and not previous_table:
            return
        old_text = self.changeset.read_text(path)
        text, added_text = merge_server_table(old_text, table, previous_table, path)
        if added_text:
            self._new_manifest.server_tables[agent] = added_text
        self._stage_shared_file(path, text)
        is_up_to_date = table and table in text.replace("\r\n", "\n")
        if has_server_table(text, path) and not is_up_to_date:
            self.user_edited_paths.add(path)

    def _stage_shared_file(self, path: str, text: str) -> None:
        """Stage a file that the user also edits.

        An empty one is deleted only if `init` created it.
        """
        if text != self.changeset.read_text(path):
            self.changeset.stage_text(
                path, None if not text and path in self._old_manifest.created else text
            )


def _compute_text_digest(text: str) -> str:
    """Hash `text` with normalized line endings, which git may convert on checkout."""
    return hash_blob(text.replace("\r\n", "\n").encode())
