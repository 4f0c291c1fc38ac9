"""The ``companion`` command."""

import argparse
import sys
from collections.abc import Sequence

import companion
from companion.audit import command as audit
from companion.book import command as book

#: The exit status that argparse gives for bad input.
_BAD_INPUT = 2
#: The exit status that a shell gives for Ctrl-C: 128 and the number of SIGINT.
_INTERRUPTED = 130


def _parser() -> argparse.ArgumentParser:
    summary = companion.__doc__.splitlines()[0]
    parser = argparse.ArgumentParser(prog="companion", description=summary)
    parser.add_argument("--version", action="version", version=companion.__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    book.add_command(commands)
    audit.add_commands(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a subcommand, and return its exit status. Bad input gives one line and the status 2.

    Parameters
    ----------
    argv : sequence of str, optional
        The words after ``companion``. By default, those of the command line.
    """
    args = _parser().parse_args(argv)
    try:
        return args.run(args)
    except (ValueError, OSError) as error:
        print(f"companion {args.command}: {error}", file=sys.stderr)
        return _BAD_INPUT
    except KeyboardInterrupt:
        print(f"companion {args.command}: interrupted", file=sys.stderr)
        return _INTERRUPTED
