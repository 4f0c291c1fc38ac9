"""The commands ``companion audit``, ``apply`` and ``rewrite``. `options` declares their flags."""

import argparse
import sys
from pathlib import Path
from typing import Any

from companion.audit.options import Command, flag, options_of


def add_commands(commands: Any) -> None:
    """Register the commands with a parser's subparsers."""
    audit = commands.add_parser("audit", help="audit a classifier on a CSV or xlsx table")
    _add_arguments(audit, "audit")
    audit.set_defaults(run=run_audit)
    apply = commands.add_parser("apply", help="classify a new table by a saved rule")
    apply.add_argument("rule", metavar="RULE", help="a file from companion audit --save")
    _add_arguments(apply, "apply")
    apply.set_defaults(run=run_apply)
    rewrite = commands.add_parser("rewrite", help="copy an earlier rule without patients' scores")
    rewrite.add_argument("old", metavar="OLD_RULE", help="a rule of format 1 or 2")
    rewrite.add_argument("new", metavar="NEW_RULE", help="the name of its copy")
    rewrite.set_defaults(run=run_rewrite)


def _add_arguments(parser: argparse.ArgumentParser, command: Command) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="a CSV, TSV or xlsx table with one row for each sample")
    add("--out", required=True, metavar="DIR", help="the folder for the results")
    for name, field in options_of(command).items():
        usage = field.metadata["usage"]
        settings: dict[str, Any] = {"required": name == "label"}
        if field.default == ():
            settings |= {"nargs": "+", "action": "extend"}
        if field.type is int:
            settings["type"] = int
        add(flag(name), metavar=usage.value, help=usage.help.replace("%", "%%"), **settings)


# The work is imported late, so that `companion --help` loads neither pandas nor matplotlib.


def run_audit(args: argparse.Namespace) -> int:
    """Audit the file, and print the verdict. The status is 0 whatever that is."""
    from companion.audit import pipeline
    from companion.audit.report import terminal

    summary = pipeline.audit_file(args.file, out=args.out, **_given(args, "audit"))
    _print(terminal.audit_text(summary), args.out)
    return 0


def run_apply(args: argparse.Namespace) -> int:
    """Classify the file, and print its results. The status is 0 whatever they are."""
    from companion.audit import pipeline
    from companion.audit.report import terminal

    summary = pipeline.apply_rule(args.rule, args.file, out=args.out, **_given(args, "apply"))
    _print(terminal.plate_text(summary), args.out)
    return 0


def run_rewrite(args: argparse.Namespace) -> int:
    """Copy the rule, and print the copy's checksum."""
    from companion.audit import pipeline

    checksum = pipeline.rewrite_rule(args.old, args.new)
    print(f"The new rule's checksum is {checksum}.")
    print("The old file is unchanged. Guard it like the audited table, or delete it.")
    return 0


def _given(args: argparse.Namespace, command: Command) -> dict[str, Any]:
    return {name: getattr(args, name) for name in options_of(command)}


def _print(results: str, out: str) -> None:
    """Print on any terminal, with escapes for the characters that it lacks."""
    text = f"{results}\nReport: {Path(out, 'report.html')}"
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding))
