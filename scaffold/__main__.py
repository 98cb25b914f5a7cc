"""The entry point, and the only place where exceptions become messages and exit statuses."""

import gc
import os
import sys


def main() -> None:
    if sys.platform == "win32":  # Locks, process groups and terminals use POSIX interfaces.
        message = "scaffold does not run on native Windows. Install and run it inside WSL."
        print(f"error: {message}", file=sys.stderr)
        sys.exit(2)
    gc.disable()  # Collection during imports costs a tenth of a fast-path command's time.
    # The user's project may be on PYTHONPATH and have a `gates` or `tui` package of its own.
    sys.path.insert(0, os.path.dirname(os.path.dirname(__file__)))
    from scaffold.cli.fast_path import dispatch_fast_path
    from scaffold.core.errors import ScaffoldError, convert_os_error

    try:
        if dispatch_fast_path(sys.argv[1:]):
            sys.stdout.flush()
            os._exit(0)  # Output is flushed; interpreter shutdown would double the run time.
        from scaffold.cli.app import create_app

        typer_app = create_app(sys.argv[1] if sys.argv[1:] else None)
        gc.freeze()
        gc.enable()
        typer_app(prog_name="scaffold")
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except (ScaffoldError, OSError) as error:
        from scaffold.cli.error_report import report_error

        report_error(convert_os_error(error) if isinstance(error, OSError) else error)
        sys.exit(2)


if __name__ == "__main__":
    main()
