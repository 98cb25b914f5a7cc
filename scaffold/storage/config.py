"""Load the optional scaffold.toml. Each feature declares its table as a NamedTuple."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol, Self, TypeVar, cast

from scaffold.core.errors import ScaffoldError
from scaffold.storage.files import read_text_file

CONFIG_FILE_NAME = "scaffold.toml"
_TABLE_NAMES = ("build", "memory", "model", "not_applicable", "run")
_TYPE_NAMES = {str: "text", bool: "true or false", int: "a whole number", float: "a number"}


class TableSettings(Protocol):
    """A settings type that maps each key of its table to one of its fields."""

    def merge_table(self, table: "SettingsTable") -> Self: ...


Settings = TypeVar("Settings", bound=TableSettings)
SettingValue = TypeVar("SettingValue", str, int, float)


class SettingsTable:
    """One table of scaffold.toml. `overrides` take precedence over the values in the file."""

    def __init__(self, root: Path, name: str, overrides: Mapping[str, Any] | None = None) -> None:
        self._name = name
        self._path = root / CONFIG_FILE_NAME
        self._file_values = (
            _read_config_file(self._path).get(name, {}) if self._path.is_file() else {}
        )
        self._overrides = overrides or {}
        self.resolved_values: dict[str, Any] = {}  # Each value that `get` returned, by key.

    def get(self, key: str, default: SettingValue) -> SettingValue:
        """Return the value of `key`. Raise if the file gives it another type than `default`."""
        value = self._file_values.get(key, default)
        expected_type = type(default)
        if type(value) is not expected_type and (expected_type, type(value)) != (float, int):
            fix = f"Give {_TYPE_NAMES[expected_type]}."
            raise ScaffoldError(f"[{self._name}] {key} is {value!r}.", fix=fix, path=self._path)
        self.resolved_values[key] = self._overrides.get(key, value)
        return cast(SettingValue, self.resolved_values[key])

    def get_strings(self, key: str) -> tuple[str, ...]:
        """Return the list of strings at `key`. A single string is a list of one."""
        value = self._file_values.get(key, [])
        strings = value if isinstance(value, list) else [value]
        if not all(isinstance(item, str) and item for item in strings):
            fix = 'Give a list of text, such as ["a", "b"].'
            raise ScaffoldError(f"[{self._name}] {key} is {value!r}.", fix=fix, path=self._path)
        self.resolved_values[key] = strings
        return tuple(strings)

    def apply_to(self, defaults: Settings) -> Settings:
        """Return `defaults` with this table's values. Raise on a key that it does not read."""
        settings = defaults.merge_table(self)
        for key in (*self._file_values, *self._overrides):
            if key not in self.resolved_values:
                message = f"[{self._name}] has no setting {key!r}."
                fix = f"Use one of: {', '.join(self.resolved_values)}."
                raise ScaffoldError(message, fix=fix, path=self._path)
        return settings


def load_settings(root: Path, table: str, defaults: Settings) -> Settings:
    """Return `defaults` updated from `[table]`.

    Raise ScaffoldError for an unknown key or wrong type.
    """
    return SettingsTable(root, table).apply_to(defaults)


def _read_config_file(path: Path) -> dict[str, Any]:
    import tomllib

    try:
        tables = tomllib.loads(read_text_file(path).removeprefix("\ufeff"))
    except tomllib.TOMLDecodeError as error:
        raise ScaffoldError(f"Invalid TOML: {error}.", fix="Correct it.", path=path) from None
    for name, table in tables.items():
        if name not in _TABLE_NAMES or not isinstance(table, dict):
            fix = (
                "Put settings under one of: "
                f"{', '.join(f'[{table_name}]' for table_name in _TABLE_NAMES)}."
            )
            raise ScaffoldError(f"Unknown table {name!r}.", fix=fix, path=path)
    return tables
