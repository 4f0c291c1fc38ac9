"""From a file to its report: an audit, or the use of a saved rule."""

import os
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from companion.audit import checks, figures, provenance, storage
from companion.audit.model.calls import Calls
from companion.audit.model.choices import Model, make_model
from companion.audit.model.crossfit import input_names, titre_columns
from companion.audit.model.transforms import fit_transforms
from companion.audit.prevalence import Prevalence
from companion.audit.reading import dataset
from companion.audit.reading.dataset import Dataset
from companion.audit.reading.options import Options
from companion.audit.records import AuditSummary, NewFile, PlateSummary, RuleFile
from companion.audit.report import output, pages, rows, verdict
from companion.audit.request import Request, reading_options
from companion.audit.rule.locked import LockedRule
from companion.audit.study.measures import Goal
from companion.audit.study.run import Study, run_study

File = str | os.PathLike[str]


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
) -> AuditSummary:
    """Audit a classifier on a table, and write the results to a folder.

    This is ``companion audit``. An option that takes several values takes a list, or one value.

    Parameters
    ----------
    file : path
        A CSV, TSV or xlsx table, with a row for each sample.
    label : str
        The column with the true class.
    out : path
        The folder for report.html, rows.csv, summary.json and the figures.
    apply : path, optional
        A table of new samples, to classify and to estimate the prevalence of.
    prevalence : str, mapping or sequence, optional
        The population of the calls, such as ``"ill=2%"`` or ``{"ill": 0.02}``. By default it is
        the file's.
    group : str, optional
        A column whose rows are held out together, such as the donor.
    model : str or classifier
        "logistic", "forest", "boosting", "svm", ``MODULE:NAME``, or a scikit-learn classifier.
    columns, ignore : str or list, optional
        The only columns to use, and columns to leave out. ``*`` stands for any text.
    missing : str or list, optional
        Texts that mark a reading that was lost or not made.
    decimal, encoding, sheet, apply_sheet : str, optional
        "point" or "comma", the text encoding, and the worksheets of `file` and `apply`.
    seed, jobs : int
        The seed of the folds, and the cores to use; -1 for all.
    positive : str, optional
        The class to detect.
    specificity, sensitivity : float or str, optional
        The rate that its cut-off is to reach, such as 0.99 or "99%". Both give a grey zone.
    save : path, optional
        A file to store the fitted rule in, for `apply_rule`.
    **reading
        The command's other options: `above`, `below`, `merge`, `drop_label`, `where`, `weights`,
        `by` and `keep`.

    Returns
    -------
    dict
        The content of summary.json.

    Raises
    ------
    ValueError
        If a file or an option cannot be used. Earlier output is then left alone.

    Examples
    --------
    >>> import tempfile
    >>> from sklearn.datasets import load_iris
    >>> from companion.audit import audit_file
    >>> out = tempfile.mkdtemp()
    >>> load_iris(as_frame=True).frame[50:].to_csv(f"{out}/iris.csv", index=False)
    >>> summary = audit_file(f"{out}/iris.csv", "target", out)
    >>> summary["classes"], summary["accuracy"] > 0.9
    (['1', '2'], True)
    """
    request = Request(prevalence, positive, specificity, sensitivity, seed, jobs)
    options = reading_options(
        label=label,
        group=group,
        columns=columns,
        ignore=ignore,
        missing=missing,
        decimal=decimal,
        encoding=encoding,
        sheet=sheet,
        apply_sheet=apply_sheet,
        **reading,
    )
    inputs = [_path(name) for name in (file, apply) if name is not None]
    rule_path = None if save is None else _path(save)
    output.check_targets(_path(out), inputs, rule_path)
    base = make_model(model, seed, jobs)
    if rule_path:
        storage.check_storable(base.estimator)

    data, new = _load(inputs, options)
    goal = request.goal(data)
    study = run_study(
        data,
        base,
        goal,
        prevalence_given=prevalence is not None,
        with_rule=bool(new or rule_path),
    )
    tables = {"rows.csv": rows.row_table(data, study.calls, _operating(study, goal), study.folds)}
    applied = None
    if new and study.rule:
        applied, new_calls = _classify(study.rule, new, audited=data)
        tables["applied.csv"] = rows.row_table(new, new_calls, study.rule.operating)
    content = study.rule.to_bytes() if study.rule and rule_path else b""

    typed = {
        **asdict(options),
        "out": out,
        "apply": apply,
        "model": model,
        **asdict(replace(request, prevalence=request.prevalence_as_typed(goal.prevalence))),
        "save": save,
    }
    drawn = figures.draw(study.measured)
    summary: AuditSummary = {
        **provenance.record_run(["audit", str(file)], typed, inputs),
        **study.measured,
        "prevalence_given": prevalence is not None,
        "label": label,
        "group": group,
        "model": base.description,
        "seed": seed,
        "log_scale": _log_scale(data, base, study.rule),
        "rule": _describe_rule(rule_path, content) if rule_path else None,
        "applied": applied,
        "verdict": verdict.judge_audit(study.measured, applied),
        "figures": list(drawn),
    }
    page = pages.audit_page(summary, drawn, rows.doubtful(data, study.calls))
    output.write_results(_path(out), summary, {**tables, "report.html": page, **drawn})
    if rule_path:  # last, so that a run that fails leaves an earlier rule in its place
        with output.naming(rule_path):
            storage.write(rule_path, content)
    return summary


def apply_rule(rule: File, file: File, out: File, **reading: Any) -> PlateSummary:
    """Classify a table by a saved rule, without fitting. A row's call depends on no other row.

    This is ``companion apply``.

    Parameters
    ----------
    rule : path
        A file that `audit_file` saved.
    file : path
        A CSV, TSV or xlsx table with the rule's columns. It needs no labels.
    out : path
        The folder for report.html, applied.csv and summary.json.
    **reading
        The command's options: `above`, `below`, `missing`, `group`, `by`, `weights`, `where`,
        `keep`, `decimal`, `encoding` and `sheet`.

    Returns
    -------
    dict
        The content of summary.json.

    Raises
    ------
    ValueError
        If the rule was edited or damaged, or the file or an option cannot be used.

    Examples
    --------
    >>> import tempfile
    >>> from sklearn.datasets import load_iris
    >>> from companion.audit import apply_rule, audit_file
    >>> out = tempfile.mkdtemp()
    >>> flowers = load_iris(as_frame=True).frame[50:]
    >>> flowers[::2].to_csv(f"{out}/known.csv", index=False)
    >>> flowers[1::2].to_csv(f"{out}/new.csv", index=False)
    >>> audit = audit_file(f"{out}/known.csv", "target", out, save=f"{out}/iris.rule")
    >>> summary = apply_rule(f"{out}/iris.rule", f"{out}/new.csv", f"{out}/new")
    >>> sum(summary["applied"]["call_counts"])
    50
    """
    folder = _path(out)
    inputs = [_path(rule), _path(file)]
    output.check_targets(folder, inputs)
    if "rows.csv" in output.earlier_files(folder):
        raise ValueError(f"{folder} holds an audit, which would be lost. Choose another --out.")

    stored = storage.read(_path(rule))
    locked = LockedRule.from_stored(stored)
    given = reading_options(**{**reading, "label": locked.schema.label})
    new = dataset.load_new(_path(file), replace(given, apply_sheet=given.sheet), locked.schema)
    applied, calls = _classify(locked, new)

    typed = {"out": out, **asdict(given), "label": None}  # The label is the rule's.
    summary: PlateSummary = {
        **provenance.record_run(["apply", str(rule), str(file)], typed, inputs),
        "file": new.name,
        "classes": new.classes,
        "rows": len(new.X),
        "rule": {"file": _path(rule).name, "checksum": stored.checksum, "earlier_kept_as": None},
        "audit": locked.audit,
        "applied": applied,
        "verdict": verdict.judge_plate(locked.audit, applied),
    }
    table = rows.row_table(new, calls, locked.operating)
    page = pages.plate_page(summary)
    output.write_results(folder, summary, {"report.html": page, "applied.csv": table})
    return summary


def _path(name: File) -> Path:
    return Path(name).expanduser()


def _load(inputs: list[Path], options: Options) -> tuple[Dataset, Dataset | None]:
    if len(inputs) == 1:
        return dataset.load(inputs[0], options), None
    return dataset.load_both(inputs[0], inputs[1], options)


def _classify(
    rule: LockedRule, new: Dataset, audited: Dataset | None = None
) -> tuple[NewFile, Calls]:
    """Check and call a new file. Only within an audit may the calls follow its own prevalence."""
    warnings = [warning.text for warning in checks.check_new(new, rule.schema, audited)]
    return rule.classify(new, warnings, follow=audited is not None)


def _operating(study: Study, goal: Goal) -> rows.Operating:
    point = study.measured["operating_point"]
    cutoffs = point["cutoffs"] if point else []
    return rows.Operating(goal.positive, cutoffs, goal.prevalence.tolist())


def _log_scale(data: Dataset, model: Model, rule: LockedRule | None) -> list[str] | None:
    """The columns that all the rows together put on a log scale, unless the model is a user's."""
    if not model.reshape:
        return None
    if rule:
        transforms = rule.fitted.transforms
    else:
        transforms = fit_transforms(data.X, data.y, model.reshape, titre_columns(data))
    return [name for name, step in zip(input_names(data), transforms, strict=True) if step.scale]


def _describe_rule(path: Path, content: bytes) -> RuleFile:
    kept = storage.kept_as(path, content)
    return {
        "file": path.name,
        "checksum": storage.checksum(content),
        "earlier_kept_as": kept.name if kept else None,
    }
