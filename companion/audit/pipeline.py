"""From a file to its report: an audit, or the use of a saved rule."""

import hashlib
import os
import shlex
import warnings
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import fields
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from companion._shared import __version__
from companion._shared.environment import versions
from companion._shared.files import atomic_path
from companion.audit import checks, figures, output, report, storage, verdict
from companion.audit.calls import by_class, decide, evidence
from companion.audit.crossfit import Fitted, cross_fit
from companion.audit.cutoffs import Detection
from companion.audit.models import MODELS, make_model
from companion.audit.prevalence import Prevalence, find_class, parse_prevalence, parse_share
from companion.audit.rates import Sample
from companion.audit.reading import dataset, schema
from companion.audit.reading.options import Options
from companion.audit.rule import LockedRule, load_rule
from companion.audit.summary import FORMAT_VERSION, row_table, summarize
from companion.audit.transforms import fit_transforms

File = str | os.PathLike[str]
RESAMPLES = 20, 10  # for logistic regression on up to five classes, and for anything slower
_REMEMBERED = "file classes rows sensitivity per_class prevalence_given operating_point"


def audit_file(
    file: File,
    label: str,
    out: File,
    *,
    apply: File | None = None,
    prevalence: Prevalence | None = None,
    group: str | None = None,
    model: Any = "logistic",
    columns: str | Sequence[str] | None = None,
    ignore: str | Sequence[str] | None = None,
    missing: str | Sequence[str] | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    apply_sheet: str | None = None,
    seed: int = 0,
    jobs: int = 1,
    positive: str | None = None,
    specificity: float | str | None = None,
    sensitivity: float | str | None = None,
    save: File | None = None,
    **reading: Any,
) -> dict[str, Any]:
    """Audit a classifier on a table, write the results to `out`, and return summary.json's content.

    The keywords are the options of ``companion audit``, with `merge`, `drop_label`, `where`,
    `weights`, `by` and `keep` among them. One that takes several values takes a list. `model` may
    also be a scikit-learn classifier, and `prevalence` a mapping such as ``{"positive": 0.02}``.
    A file or an option that cannot be used raises `ValueError`, and leaves earlier output alone.

    Examples
    --------
    >>> import tempfile
    >>> from sklearn.datasets import load_iris
    >>> from companion.audit import apply_rule, audit_file
    >>> with tempfile.TemporaryDirectory() as out:
    ...     load_iris(as_frame=True).frame[50:].to_csv(file := f"{out}/iris.csv", index=False)
    ...     summary = audit_file(file, "target", out, save=f"{out}/iris.rule")
    ...     calls = apply_rule(f"{out}/iris.rule", file, f"{out}/new")["applied"]["call_counts"]
    >>> summary["classes"], summary["accuracy"] > 0.9, sum(calls)
    (['1', '2'], True, 100)
    """
    asked = {name: value for name, value in locals().items() if name != "reading"} | reading
    if not 0 <= seed < 2**32:
        raise ValueError(f"--seed must be from 0 to {2**32 - 1}, not {seed}.")
    if jobs < 1 and jobs != -1:
        raise ValueError(f"--jobs must be a number of cores, or -1 for all, not {jobs}.")
    aims = [key for key in ("specificity", "sensitivity") if asked[key] is not None]
    targets = {key: parse_share(asked[key], f"--{key}") for key in aims}
    if targets and positive is None:
        raise ValueError(f"--{aims[0]} needs --positive CLASS, the class to detect.")
    options = _options({f.name: asked.get(f.name) for f in fields(Options)} | reading)
    folder, saved = Path(out).expanduser(), None if save is None else Path(save).expanduser()
    paths = [Path(path).expanduser() for path in (file, apply) if path is not None]
    output.check_targets(folder, paths, saved)
    estimator, description = make_model(model, seed)
    if saved:
        storage.check_storable(estimator)  # refuses before the work, not after
    both = None if apply is None else dataset.load_both(paths[0], paths[1], options)
    data, new = both or (dataset.load(paths[0], options), None)
    data.warnings += [finding.text for finding in checks.check(data)]
    sample = Sample(data.y, data.groups, data.weights)
    if not (chi := sample.shares).all():
        raise ValueError(f"--weights are all zero for the class {data.classes[chi.argmin()]!r}.")
    if prevalence is not None:
        chi = parse_prevalence(prevalence, data.classes, sample.shares)
        asked["prevalence"] = prevalence if isinstance(prevalence, str) else ";".join(map(str, chi))
    j = None if positive is None else find_class(positive, data.classes, "--positive")
    sought = None if j is None else Detection(sample, j, chi, **targets)

    reshape = description in MODELS.values()  # A user's own model gets the values as they are.
    arguments = {"estimator": estimator, "n_jobs": jobs, "random_state": seed, "reshape": reshape}
    arguments["resamples"] = RESAMPLES[len(chi) > 5 or description != MODELS["logistic"]]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default", UserWarning)
        table = cross_fit(data, chi, **arguments)
        fitted = Fitted.fit(data, slice(None), **arguments) if new or saved or targets else None
        if sought and fitted and targets:
            found = by_class(table), fitted.probabilities(data.X, chi)
            sought.chosen = sought.cutoffs(*(evidence(p, sought.j, chi) for p in found))
    said = dict.fromkeys(str(warning.message).strip().partition("\n")[0] for warning in caught)
    data.notes += [f"The model warned: {text}" for text in said][:5]
    scores = [cutoff["score"] for cutoff in sought.chosen] if sought else []
    calls = decide(table, chi, j, scores)
    transforms = fitted.transforms if fitted else fit_transforms(data.X, data.y, reshape)
    steps = zip(data.inputs, transforms, strict=True)
    summary = {
        "format_version": FORMAT_VERSION,
        **summarize(data, calls, chi, sought),
        "prevalence_given": prevalence is not None,
        **{"label": label, "group": group, "model": description, "seed": seed},
        "log_scale": [column.name for column, step in steps if step.scale] if reshape else None,
        **_provenance("audit", ["file"], asked, paths),
        "applied": None,
    }
    files, lists = {"rows.csv": row_table(data, calls)}, [report.doubtful(data, calls)]
    if fitted:
        memory = {key: summary[key] for key in _REMEMBERED.split()}
        memory |= {"level": verdict.judge(summary)["level"], "date": summary["date"]}
        rule = LockedRule(fitted, schema.describe(data), chi.tolist(), j, scores, memory)
    if new:
        new.warnings += [finding.text for finding in checks.check_new(new, rule.schema, data)]
        summary["applied"], calls = rule.classify(new, follow=True)
        files["applied.csv"], lists = row_table(new, calls), [*lists, report.doubtful(new, calls)]
    drawn = figures.draw(summary)
    summary |= {"verdict": verdict.judge(summary), "figures": list(drawn)}
    files |= {"report.html": report.render("audit", summary, drawn, lists), **drawn}
    with ExitStack() as stack:  # The rule takes its place only once the results have taken theirs.
        if saved:
            with output.naming(saved):
                stack.enter_context(atomic_path(saved)).write_bytes(rule.to_bytes())
        output.write_results(folder, summary, files)
    return summary


def apply_rule(rule: File, file: File, out: File, **reading: Any) -> dict[str, Any]:
    """Classify a table by a saved rule, without fitting, and return summary.json's content.

    The keywords are the options of ``companion apply``. A row's call depends on no other row.
    `audit_file` has an example.
    """
    asked = {"rule": rule, "file": file, "out": out, **reading}
    folder, *paths = (Path(path).expanduser() for path in (out, rule, file))
    output.check_targets(folder, paths)
    if "rows.csv" in output.earlier_files(folder):
        raise ValueError(f"{folder} holds an audit, which would be lost. Choose another --out.")
    locked = load_rule(paths[0])
    reading |= {"label": locked.schema["label"], "apply_sheet": reading.get("sheet")}
    new = dataset.load_new(paths[1], _options(reading), locked.schema)
    new.warnings += [finding.text for finding in checks.check_new(new, locked.schema)]
    applied, calls = locked.classify(new, follow=False)
    summary = {
        "format_version": FORMAT_VERSION,
        **{"file": new.name, "classes": new.classes, "rows": len(new.X), "audit": locked.audit},
        **_provenance("apply", ["rule", "file"], asked, paths),
        "applied": applied,
    }
    summary["verdict"] = verdict.judge(summary)
    files = {"report.html": report.render("apply", summary, {}, [report.doubtful(new, calls)])}
    output.write_results(folder, summary, files | {"applied.csv": row_table(new, calls)})
    return summary


def _many(value: Any) -> list[Any]:
    return list(value) if np.iterable(value) and not isinstance(value, str) else [value]


def _options(given: dict[str, Any]) -> Options:
    several = {field.name for field in fields(Options) if field.default == ()}
    chosen = {name: value for name, value in given.items() if value is not None}
    lists: Any = {name: [*map(str, _many(chosen[name]))] for name in several & chosen.keys()}
    return Options(**chosen | lists)


def _provenance(name: str, first: list[str], asked: dict[str, Any], paths: list[Path]) -> Any:
    """What it takes to repeat a run: its command, whether typed or not, its inputs and versions."""
    words, checksums = ["companion", name, *(str(asked[key]) for key in first)], []
    for key, value in asked.items():
        if key not in first and value is not None:
            flag = f"--{key.replace('_', '-')}"
            for text in map(str, [value] if key == "model" else _many(value)):
                words += [f"{flag}={text}"] if text.startswith("-") else [flag, text]
    for path in paths:
        with path.open("rb") as content:
            digest = hashlib.file_digest(content, "sha256").hexdigest()
        checksums.append({"file": path.name, "sha256": digest})
    return {
        "command": shlex.join(words),
        "date": datetime.now().astimezone().isoformat(timespec="seconds"),
        "inputs": checksums,
        "companion_version": __version__,
        "versions": versions("numpy", "scipy", "pandas", "scikit-learn", "skops"),
    }
