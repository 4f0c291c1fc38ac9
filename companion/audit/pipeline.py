"""From a file to its report: an audit, or the use of a saved rule."""

from functools import partial
from pathlib import Path
from typing import Any

from companion.audit import figures, provenance, storage
from companion.audit.model.choices import Model, make_model
from companion.audit.model.fitted import input_names, titre_columns
from companion.audit.model.transforms import fit_transforms
from companion.audit.options import File, Request
from companion.audit.reading import dataset
from companion.audit.reading.dataset import Dataset
from companion.audit.records import AuditSummary, PlateSummary, RuleFile
from companion.audit.report import output, pages, rows, verdict, wording
from companion.audit.rule.locked import LockedRule
from companion.audit.rule.plate import classify
from companion.audit.study.goal import Goal
from companion.audit.study.run import Study, run_study


def audit_file(file: File, label: str, out: File, **options: Any) -> AuditSummary:
    """Audit a classifier on a table, and write the results to a folder.

    This is ``companion audit``.

    Parameters
    ----------
    file : path
        A CSV, TSV or xlsx table, with a row for each sample.
    label : str
        The column with the true class.
    out : path
        The folder for report.html, rows.csv, summary.json and the figures.
    **options
        The command's options, with ``_`` for ``-``, as in ``positive="ill", specificity=0.99``.
        One that takes several values takes a list, or one value. `prevalence` may also be a
        mapping, such as ``{"ill": 0.02}``, and `model` a scikit-learn classifier.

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
    request = Request.of("audit", label=label, **options)
    inputs = [_path(name) for name in (file, request.apply) if name is not None]
    rule_path = None if request.save is None else _path(request.save)
    output.check_targets(_path(out), inputs, rule_path)
    model = make_model(request.model, request.seed, request.jobs)
    if rule_path:
        storage.check_storable(model.estimator, rounded=model.trees)

    data, new = _load(inputs, request)
    study = run_study(data, model, Goal.of(request, data), with_final=bool(new or rule_path))
    measured = study.measured
    drawn = figures.draw(measured)
    files = {name: svg.encode() for name, svg in drawn.items()}
    files["rows.csv"] = output.as_csv(rows.audit_table(data, study.calls, study.folds, measured))

    applied = None
    content = b""
    if study.final:
        level = verdict.judge_audit(measured)["level"]
        rule = LockedRule.from_audit(study.final, data.schema, measured, level)
        if rule_path:
            content = rule.to_bytes()
        if new:
            applied, calls = classify(rule, new, audited=data)
            table = rows.new_table(new, calls, applied, bool(rule.cutoffs))
            files["applied.csv"] = output.as_csv(table)

    summary: AuditSummary = {
        **provenance.record(request, [file], out),
        **measured,
        "model": model.description,
        "log_scale": _log_scale(data, model, study),
        "rule": _describe_rule(rule_path, content) if rule_path else None,
        "applied": applied,
        "verdict": verdict.judge_audit(measured, applied),
        "figures": list(drawn),
        "earlier_kept_in": None,
    }
    page = partial(pages.audit_page, drawn=drawn, to_look_at=rows.to_look_at(data, study.calls))
    summary = output.write_results(_path(out), summary, page, files)
    if rule_path:  # last, so that a run that fails leaves an earlier rule in its place
        with output.naming(rule_path):
            storage.write(rule_path, content)
    return summary


def apply_rule(rule: File, file: File, out: File, **options: Any) -> PlateSummary:
    """Classify a table by a saved rule, without fitting. No sample's result depends on another.

    This is ``companion apply``.

    Parameters
    ----------
    rule : path
        A file that `audit_file` saved.
    file : path
        A CSV, TSV or xlsx table with the rule's columns. It needs no labels.
    out : path
        The folder for report.html, applied.csv and summary.json.
    **options
        The command's options, as for `audit_file`.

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
    request = Request.of("apply", **options)
    output.check_targets(_path(out), [_path(rule), _path(file)])
    stored = storage.read(_path(rule))
    locked = LockedRule.from_stored(stored)
    new = dataset.load_new(_path(file), request, locked.schema)
    given = request.shares(new.classes, locked.prevalence) if request.prevalence else None
    applied, calls = classify(locked, new, given)

    summary: PlateSummary = {
        **provenance.record(request, [rule, file], out),
        "classes": new.classes,
        "rows": len(new.X),
        "rule": {"file": _path(rule).name, "checksum": stored.checksum, "earlier_kept_as": None},
        "audit": locked.audit,
        "applied": applied,
        "verdict": verdict.judge_plate(locked.audit, applied),
        "earlier_kept_in": None,
    }
    page = partial(
        pages.plate_page,
        wells=rows.wells(new, calls, with_score=wording.goes_by_score(locked.audit)),
        to_look_at=rows.to_look_at(new, calls),
        run_date=new.wells.run_date,
    )
    table = rows.new_table(new, calls, applied, bool(locked.cutoffs))
    return output.write_results(_path(out), summary, page, {"applied.csv": output.as_csv(table)})


def rewrite_rule(old: File, new: File) -> str:
    """Copy a rule of format 1 or 2 without its patients' scores. This is ``companion rewrite``.

    Parameters
    ----------
    old, new : path
        The rule, which is left as it is, and its copy, which gives the same results.

    Returns
    -------
    str
        The copy's checksum.

    Raises
    ------
    ValueError
        If the rule is damaged, or its model itself keeps readings.
    """
    if _path(new).exists():
        raise ValueError(f"{new} exists already. Give the copy a new name.")
    content = LockedRule.from_stored(storage.read(_path(old))).to_bytes()
    storage.write(_path(new), content)
    return storage.checksum(content)


def _path(name: File) -> Path:
    return Path(name).expanduser()


def _load(inputs: list[Path], request: Request) -> tuple[Dataset, Dataset | None]:
    if len(inputs) == 1:
        return dataset.load(inputs[0], request), None
    return dataset.load_both(inputs[0], inputs[1], request)


def _log_scale(data: Dataset, model: Model, study: Study) -> list[str] | None:
    """The columns that all the rows together put on a log scale, unless the model is a user's."""
    if not model.reshape:
        return None
    if study.final:
        transforms = study.final.transforms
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
