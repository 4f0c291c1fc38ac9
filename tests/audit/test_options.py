"""The command and Python take the same options, and a report's command repeats its run."""

import shlex

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from companion.audit import apply_rule, pipeline
from companion.audit.options import Request, flag, options_of
from companion.audit.provenance import repeat_command
from companion.cli import main

EVERY_OPTION = {
    **{"label": "état", "columns": ["IgG*", "a b"], "ignore": "x", "merge": "a=b,c"},
    **{"drop_label": "?", "where": "site!=pilot", "group": "donor", "by": "site", "weights": "w"},
    **{"keep": "DOB", "above": ">x", "below": ["ND", "<LOD"], "missing": [-999, "-x-"]},
    **{"decimal": "comma", "separator": "tab", "encoding": "cp1250", "sheet": "1"},
    **{"apply_sheet": "2", "positive": "1", "specificity": "100%", "sensitivity": "0.9"},
    **{"prevalence": {"1": 0.02}, "save": "a.rule", "apply": "new.csv", "model": "forest"},
    **{"seed": 3, "jobs": -1},
}


class Asked(Exception):
    """Stops a run at its call of the pipeline, and carries the files and options."""


@pytest.mark.parametrize(("command", "files"), [("audit", ["-a.csv"]), ("apply", ["r", "a.csv"])])
def test_the_recorded_command_asks_for_the_same_run(monkeypatch, command, files):
    def stop(*files, out, **options):
        raise Asked(files, out, Request.of(command, **options))

    monkeypatch.setattr(pipeline, "audit_file", stop)
    monkeypatch.setattr(pipeline, "apply_rule", stop)
    request = Request.of(command, **{name: EVERY_OPTION[name] for name in options_of(command)})
    _, *words = shlex.split(repeat_command(request, files, "results"))
    with pytest.raises(Asked) as asked:
        main(words)
    given, out, repeated = asked.value.args
    assert [name.removeprefix("./") for name in given] == files
    assert out == "results" and repeated == request


def test_the_record_names_files_and_no_folders(tmp_path):
    request = Request.of("audit", label="y", save=tmp_path / "r", apply=tmp_path / "n.csv")
    recorded = repeat_command(request, [tmp_path / "a.csv"], tmp_path / "o")
    assert recorded == "companion audit a.csv --label y --save r --apply n.csv --out o"


def test_a_model_from_python_is_recorded_as_the_call_that_repeats_it():
    model = make_pipeline(StandardScaler(), LogisticRegression(C=0.1, solver="newton-cg"))
    call = repeat_command(Request.of("audit", label="y", model=model), ["a"], "o")
    names = {kind.__name__: kind for kind in (Pipeline, StandardScaler, LogisticRegression)}
    options = eval(call, names | {"audit_file": lambda file, **options: options})
    assert options["model"][-1].get_params() == model[-1].get_params()
    assert options["label"] == "y" and options["out"] == "o" and "\n" not in call


@pytest.mark.parametrize("name", sorted(options_of("audit").keys() - options_of("apply").keys()))
def test_apply_rule_refuses_what_the_command_refuses(tmp_path, name):
    with pytest.raises(ValueError, match=f"apply has no option {flag(name)}\\."):
        apply_rule("a.rule", "a.csv", tmp_path, **{name: EVERY_OPTION[name]})
    with pytest.raises(SystemExit):
        main(["apply", "a.rule", "a.csv", "--out", str(tmp_path), flag(name), "1"])


@pytest.mark.parametrize("positive", ["1", 1, 1.0, "1,0"])
def test_a_class_is_found_with_or_without_its_final_zero(positive):
    request = Request.of("audit", positive=positive, prevalence=f"{positive}=2%")
    assert request.positive_class(["0.0", "1.0"]) == 1
    assert request.shares(["0", "1"], np.array([0.5, 0.5])) == pytest.approx([0.98, 0.02])


def test_a_target_may_be_everyone_and_a_prevalence_may_not():
    assert Request.of("audit", positive="a", specificity="100%").targets["specificity"] == 1
    with pytest.raises(ValueError, match="--specificity"):
        Request.of("audit", positive="a", specificity="101%")
    with pytest.raises(ValueError, match="--prevalence"):
        Request.of("apply", prevalence="a=100%").shares(["a", "b"], np.array([0.5, 0.5]))


@pytest.mark.parametrize(
    "given",
    [
        ["0=20%", "1=0,3"],
        [0.2, 0.3, 0.5],
        np.array([0.2, 0.3, 0.5]),
        "0.2,0.3,0.5",
        {2: 0.5, 0: 0.2},
        pd.Series([0.2, 0.3, 0.5]),
        pd.Series([0.5, 0.3, 0.2], index=pd.RangeIndex(2, -1, -1)),
    ],
)
def test_a_prevalence_is_read_in_any_form(given):
    shares = Request.of("apply", prevalence=given).shares(list("012"), np.ones(3) / 3)
    assert shares == pytest.approx([0.2, 0.3, 0.5])


def shares(given, classes, default):
    return Request.of("apply", prevalence=given).shares(classes, default)


@pytest.mark.parametrize(
    "given",
    ["b=20%", "B = 0,2", "a=0.2,b=0.2", "a=20%;b=0.2;c, d=.6", "0.2,0.2,0.6", "0,2;0,2;0,6"]
    + [{"b": 0.2}, [0.2, 0.2, 0.6], pd.Series({"c, d": 0.6, "a": 0.2, "b": 0.2})],
)
def test_every_spelling_of_a_prevalence_agrees(given):
    found = shares(given, ["a", "b", "c, d"], np.array([0.1, 0.6, 0.3]))
    np.testing.assert_allclose(found, [0.2, 0.2, 0.6])


@pytest.mark.parametrize("given", ["0=0.2,1=0.3,2=0.5", "0=0,2;1=0,3", "2=50%, 1=30%"])
def test_classes_that_are_numbers_can_be_named(given):
    np.testing.assert_allclose(shares(given, list("012"), np.ones(3)), [0.2, 0.3, 0.5])


@pytest.mark.parametrize(
    "given", ["0.02", 0.02, "z=0.1", "a=2", "a=0", "a=x", "a=.1,a=.1", "a=.6,b=.6", ".1,.1,.1", ""]
)
def test_an_unclear_prevalence_is_refused(given):
    with pytest.raises(ValueError, match="--prevalence"):
        shares(given, list("abc"), np.ones(3) / 3)
