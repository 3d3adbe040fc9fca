"""`python -m recsys_core` is the `recsys` command."""

from recsys_core.cli import program

program()
