"""The commands ``companion audit`` and ``companion apply``."""

import argparse
import sys
from pathlib import Path
from typing import Any, NamedTuple

from companion.audit.model.choices import MODELS


class Option(NamedTuple):
    """An option's keyword, the name of its value, its help, and whether it takes several."""

    keyword: str
    value: str
    help: str
    several: bool = False


_READING = [
    Option("group", "COLUMN", "rows that belong together, such as a donor's"),
    Option("by", "COLUMN", "give results for each site, panel or round too"),
    Option("weights", "COLUMN", "survey weights"),
    Option("where", "COLUMN=A,B", "use only these rows; COLUMN!=A,B leaves them out", True),
    Option("keep", "NAME", "copy these columns to the output, even dates and personal ones", True),
    Option("above", "TEXT", "marks a reading above the range, such as Undetermined", True),
    Option("below", "TEXT", "marks a reading below the range, such as ND", True),
    Option("missing", "TEXT", "marks a reading that was lost or not made, such as QNS", True),
    Option("decimal", "MARK", "point or comma, if FILE leaves the decimal mark open"),
    Option("encoding", "NAME", "the text encoding, such as cp1250 (default: detect)"),
    Option("sheet", "NAME", "the worksheet of FILE"),
]
_AUDIT = [
    Option("positive", "CLASS", "the class to detect: gives its ROC curve, and allows a cut-off"),
    Option("specificity", "SHARE", "set the cut-off for this specificity, such as 0.99"),
    Option("sensitivity", "SHARE", "set the cut-off for this sensitivity; both give a grey zone"),
    Option("prevalence", "CLASS=SHARE", "the population, such as ill=2%% (default: FILE's)", True),
    Option("save", "RULE", "store the fitted rule in this file, for companion apply"),
    Option("apply", "NEW_FILE", "classify new samples and estimate their prevalence"),
    Option("apply_sheet", "NAME", "the worksheet of NEW_FILE"),
    Option("model", "NAME", f"{', '.join(MODELS)}, or your own as MODULE:NAME (default: logistic)"),
    Option("columns", "NAME", "use only these columns; * stands for any text", True),
    Option("ignore", "NAME", "leave these columns out; * stands for any text", True),
    Option("merge", "NEW=OLD,OLD", "count several labels as one class", True),
    Option("drop_label", "LABEL", "leave out the rows with these labels", True),
]


def add_commands(commands: Any) -> None:
    """Register both commands with a parser's subparsers."""
    add_arguments(commands.add_parser("audit", help="audit a classifier on a CSV or xlsx table"))
    parser = commands.add_parser("apply", help="classify a new table by a saved rule")
    parser.add_argument("rule", metavar="RULE", help="a file from companion audit --save")
    _add_options(parser, _READING)
    parser.set_defaults(run=run_apply)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments of ``companion audit``."""
    add = parser.add_argument
    add("--label", required=True, metavar="COLUMN", help="the column with the true class")
    _add_options(parser, _AUDIT + _READING)
    add("--seed", type=int, default=0, metavar="N", help="decides the folds (default: 0)")
    add("--jobs", type=int, default=1, metavar="N", help="cores to use, -1 for all (default: 1)")
    parser.set_defaults(model="logistic", run=run_audit)


def _add_options(parser: argparse.ArgumentParser, options: list[Option]) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="a CSV, TSV or xlsx table with one row for each sample")
    add("--out", required=True, metavar="DIR", help="the folder for the results")
    for option in options:
        flag = "--" + option.keyword.replace("_", "-")
        if option.several:
            add(flag, metavar=option.value, help=option.help, nargs="+", action="extend")
        else:
            add(flag, metavar=option.value, help=option.help)


# The work is imported late, so that `companion --help` loads neither pandas nor matplotlib.


def run_audit(args: argparse.Namespace) -> int:
    """Audit the file, and print the verdict. The status is 0 whatever that is."""
    from companion.audit import pipeline
    from companion.audit.report import terminal

    given = _given(args, _AUDIT + _READING)
    if args.prevalence:
        given["prevalence"] = ";".join(args.prevalence)
    summary = pipeline.audit_file(
        args.file, args.label, args.out, seed=args.seed, jobs=args.jobs, **given
    )
    _print(terminal.audit_text(summary), args.out)
    return 0


def run_apply(args: argparse.Namespace) -> int:
    """Classify the file, and print its results. The status is 0 whatever they are."""
    from companion.audit import pipeline
    from companion.audit.report import terminal

    summary = pipeline.apply_rule(args.rule, args.file, args.out, **_given(args, _READING))
    _print(terminal.plate_text(summary), args.out)
    return 0


def _given(args: argparse.Namespace, options: list[Option]) -> dict[str, Any]:
    return {option.keyword: getattr(args, option.keyword) for option in options}


def _print(results: str, out: str) -> None:
    """Print on any terminal, with escapes for the characters that it lacks."""
    text = f"{results}\nReport: {Path(out, 'report.html')}"
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding))
