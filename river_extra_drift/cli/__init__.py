"""The `river-extra-drift` command."""

import os
import sys

from .._core.extras import CLI_PACKAGES, require
from .._core.text import printable


def main() -> None:
    """Run the command. A mistake gets one line on standard error and a non-zero status."""
    # Arrow's own allocator reserves a gigabyte at once, which a cap on memory counts.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    try:
        click, *_ = map(require, CLI_PACKAGES)
    except ImportError as error:
        sys.exit(f"Error: {error}")
    from .commands import commands

    # Results are UTF-8 in every locale, so that any label can be written.
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    try:
        commands(prog_name="river-extra-drift", standalone_mode=False)
    except click.Abort:
        print("Interrupted.", file=sys.stderr)
        sys.exit(130)
    except click.exceptions.NoArgsIsHelpError as error:
        sys.exit(error.format_message())
    except click.ClickException as error:
        print(f"Error: {printable(error.format_message())}", file=sys.stderr)
        sys.exit(2)
    except MemoryError:
        sys.exit("Error: there is not enough memory")
    except (ValueError, TypeError, OSError, ImportError) as error:
        sys.exit(f"Error: {printable(error)}")
