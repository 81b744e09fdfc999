"""The command line. Each command is one file."""

from infoflow._cli.group import main

__all__ = ["main"]
