"""Resolve paths as a plan writes them to paths relative to the project root."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from posixpath import basename, commonprefix, dirname, join, normpath, splitext

from scaffold.plan.markdown_parser.vocabulary import compile_keyword_pattern, is_keyword

_MAX_MATCHES = 20
_ABSOLUTE_PATH = re.compile(r"[/~]|\$\{?[A-Z]|[A-Za-z]:/")
_HOME_PROJECT_PATH = re.compile(r"(?:(?:[A-Z]:)?/(?:Users|home)/[^/]+|~|/workspaces?)/[^./][^/]*/.")
_SYSTEM_PATH = re.compile(r"/(?:etc|usr|dev)/|(?:~|\$HOME|/(?:Users|home)/[^/]+)/\.")


class UnresolvedPathError(Exception):
    """A path matches no project file. The message gives the reason."""


class PathSuffixIndex:
    """Finds paths by suffix."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._unindexed: defaultdict[str, set[str]] = defaultdict(set)
        self._paths_by_suffix: defaultdict[str, list[str]] = defaultdict(list)
        for path in paths:
            self._unindexed[path.rpartition("/")[2]].add(path)

    def find_by_suffix(self, path: str) -> list[str]:
        """Return a bounded list of paths that end in `path` and are not a suffix of another."""
        for candidate in sorted(self._unindexed.pop(basename(path), ())):
            # A dot counts too, since `Shop.Web/App.cs` is often written `Web/App.cs`.
            for separator in re.finditer(r"/|(?<=\w)\.", candidate[: candidate.rfind("/") + 1]):
                self._paths_by_suffix[candidate[separator.end() :]].append(candidate)
        matches = self._paths_by_suffix.get(path, [])[:_MAX_MATCHES]
        return [candidate for candidate in matches if candidate not in self._paths_by_suffix]


class ProjectFileIndex:
    """The files that exist before the plan is implemented."""

    def __init__(self, files: Sequence[str]) -> None:
        self.files = frozenset(files)
        self.suffix_index = PathSuffixIndex(files)
        self._author_root = "/"

    @cached_property
    def directories(self) -> frozenset[str]:
        directories: set[str] = set()
        for path in self.files:
            while (path := path.rpartition("/")[0]) and path not in directories:
                directories.add(path)
        return frozenset(directories)

    @cached_property
    def is_empty(self) -> bool:
        """Whether the project holds nothing but documents, such as the plan itself."""
        return all(path.endswith(".md") for path in self.files)

    @cached_property
    def paths_by_stem(self) -> dict[str, list[str]]:
        paths_by_stem = defaultdict(list)
        for path in self.files:
            paths_by_stem[splitext(basename(path))[0]].append(path)
        return paths_by_stem

    def has_file(self, path: str) -> bool:
        """Return whether `path` is the whole path, or a suffix of the path, of any file."""
        return path in self.files or bool(self.suffix_index.find_by_suffix(path))

    def is_misplaced(self, path: str) -> bool:
        """Return whether `path` is in the root, although files of its type are only elsewhere."""
        is_root_name = "/" not in path and not is_keyword("paths.at_root", path)
        return is_root_name and splitext(path)[1] in self._nested_only_extensions

    @cached_property
    def _nested_only_extensions(self) -> set[str]:
        root_extensions = {splitext(path)[1] for path in self.files if "/" not in path}
        return {splitext(path)[1] for path in self.files} - root_extensions - {""}

    @cached_property
    def _directory_suffix_index(self) -> PathSuffixIndex:
        return PathSuffixIndex(self.directories)

    def infer_author_root(self, paths: Iterable[str]) -> None:
        """Infer the project's location on the author's machine from the absolute `paths`."""
        absolute = sorted({normpath(path) for path in paths if _ABSOLUTE_PATH.match(path)})
        votes = Counter(root for path in absolute if (root := self._find_root_prefix(path)))
        home_paths = [path for path in absolute if _HOME_PROJECT_PATH.match(path)]
        if votes:
            self._author_root = votes.most_common(1)[0][0]
        elif home_paths and not self.directories:
            common_prefix = commonprefix(home_paths).rpartition("/")[0] + "/"
            top_directory = compile_keyword_pattern("/(?=<paths.top_folders>/)").search(
                common_prefix, pos=len("/home/")
            )
            root = common_prefix[: top_directory.end()] if top_directory else common_prefix
            self._author_root = root if _HOME_PROJECT_PATH.match(root + "x") else self._author_root

    def _find_root_prefix(self, path: str) -> str:
        for slash in re.finditer("/", path):
            suffix = path[slash.end() :]
            if (suffix in self.files and "/" in suffix) or dirname(suffix) in self.directories:
                return "" if _SYSTEM_PATH.match(path) else path[: slash.end()]
        return ""

    def make_relative(self, path: str) -> str:
        """Return `path` relative to the project; raise UnresolvedPathError if it is outside."""
        normalized = normpath(path)
        if self._author_root != "/" and f"{normalized}/".startswith(self._author_root):
            return normalized[len(self._author_root) :] or "."
        if not _ABSOLUTE_PATH.match(normalized) and not f"{normalized}/".startswith("../"):
            return normalized
        top_directory = normalized[1:].partition("/")[0]
        is_known = (
            top_directory in self.directories
            or top_directory in self.files
            or is_keyword("paths.top_folders", top_directory)
        )
        if normalized[0] == "/" and is_known:
            return normalized[1:]
        raise UnresolvedPathError("it is outside the project")

    def complete_new_path(self, path: str) -> str:
        """Complete a new file's `path` if its directory is a suffix of exactly one directory."""
        top_directory = path.partition("/")[0]
        if "/" not in path or top_directory in self.directories or not self.files:
            return path
        directory = dirname(path)
        while directory:
            matches = self._directory_suffix_index.find_by_suffix(directory)
            is_specific = "/" in directory or not is_keyword("paths.top_folders", directory)
            if len(matches) == 1 and is_specific:
                return matches[0] + path[len(directory) :]
            directory = dirname(directory)
        if self.files and path.partition("/")[2] in self.files and "/" in path.partition("/")[2]:
            # The path starts with the name of the project's own directory.
            return path.partition("/")[2]
        return path

    @cached_property
    def _sorted_files(self) -> list[str]:
        return sorted(self.files)

    def expand_path(self, path: str) -> list[str]:
        """Return the files that the glob `path` matches, or that the directory `path` contains."""
        prefix = path.partition("*")[0] if "*" in path else f"{path}/"
        files = self._sorted_files
        matches = files[bisect_left(files, prefix) : bisect_left(files, f"{prefix}\U0010ffff")]
        if "*" not in path:
            return matches
        from wcmatch import glob  # Imported on demand: most plans have no glob.

        # Brackets are literal, as in `app/[id]/*.tsx`, and `**.py` means `**/*.py`.
        pattern = re.sub(r"\*\*(?=[^/])", "**/*", path.replace("[", "[[]"))
        flags = glob.GLOBSTAR | glob.DOTGLOB | glob.FORCEUNIX
        return list(glob.globfilter(matches, pattern, flags=flags))

    def resolve_working_directory(self, path: str) -> str:
        """Return the target of `cd path`. A path on the author's machine is matched by suffix."""
        try:
            return self.make_relative(path)
        except UnresolvedPathError:
            suffixes = (path[slash.end() :] for slash in re.finditer("/", path.rstrip("/")))
            return next(
                (suffix for suffix in map(normpath, suffixes) if suffix in self.directories), "."
            )

    def resolve_directory(self, path: str) -> str:
        if path in self.directories:
            return path
        matches = self._directory_suffix_index.find_by_suffix(path)
        return matches[0] if len(matches) == 1 else path


def join_directory_hint(path: str, directory: str) -> str:
    """Join `path` to `directory`, unless it already starts at the project root."""
    top_directory = directory.strip("/").partition("/")[0]
    has_root_prefix = compile_keyword_pattern("<paths.top_folders>/").match(path)
    is_full = has_root_prefix or path.partition("/")[0] == top_directory
    return path if is_full or not directory else join(directory, path)
