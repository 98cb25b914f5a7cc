"""The errors that operations raise. Front ends catch them at their boundary."""


class ScaffoldError(Exception):
    """An operation could not run (exit status 2). A failed check is a result, not an exception."""

    def __init__(
        self, message: str, *, fix: str = "", path: object = None, line: int | None = None
    ) -> None:
        super().__init__(message)
        self.message = message
        self.fix = fix
        self.path = None if path is None else str(path)
        self.line = line

    def __str__(self) -> str:
        location = ":".join(str(part) for part in (self.path, self.line) if part)
        return " ".join(filter(None, (location and f"{location}:", self.message, self.fix)))


class NoOpenBuildError(ScaffoldError):
    """The project has builds, but none is open."""


def require_reason(reason: str) -> None:
    if not reason.strip():
        raise ScaffoldError("No reason was given.", fix="Pass one with --reason.")


def convert_os_error(error: OSError) -> ScaffoldError:
    """Return a ScaffoldError with the cause and path of `error` and a suggested fix."""
    import errno

    fixes_by_errno = {
        errno.ENOENT: "Check the path.",
        errno.EISDIR: "Pass the path of a file.",
        errno.ESPIPE: "Replace it with a regular file.",
        errno.EACCES: "Check the permissions of the file and its directory.",
        errno.EPERM: "Check the permissions of the file and its directory.",
        errno.EROFS: "Work in a writable directory.",
        errno.ENOSPC: "Free some disk space and run the command again.",
        errno.EDQUOT: "Free some disk space and run the command again.",
    }
    return ScaffoldError(
        f"{error.strerror or error}.",
        fix=fixes_by_errno.get(error.errno or 0, ""),
        path=error.filename,
    )
