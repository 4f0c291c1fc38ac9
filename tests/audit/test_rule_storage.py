"""A rule's file gives the same results under any version, or is refused with the cause."""

import json
import time
import zipfile
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import skops.io
from numpy.testing import assert_allclose
from sklearn import (
    decomposition,
    ensemble,
    linear_model,
    naive_bayes,
    neighbors,
    neural_network,
    preprocessing,
    svm,
    tree,
)
from sklearn.frozen import FrozenEstimator
from sklearn.multiclass import OutputCodeClassifier
from sklearn.pipeline import make_pipeline

from companion import SwitchingClassifier
from companion.audit import apply_rule, audit_file, pipeline, storage
from companion.audit.model.choices import MODELS, make_model
from companion.audit.model.transforms import Transform, fit_transforms
from companion.audit.storage import archive, conversion, own_models, plain, probe, records
from companion.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # of models fitted to 60 rows
DATA = Path(__file__).parents[1] / "data"
PLATE = DATA / "rules/plate.csv"
THREE_CLASSES = DATA / "assay-v1.rule"
CLASSES = ["infected", "naive", "vaccinated"]


class Stranger(linear_model.LogisticRegression):
    opened = False

    def __setstate__(self, state):
        Stranger.opened = True


def rows(n, seed):
    """Whole tenths, so that many rows lie exactly on a tree's threshold or next to it."""
    y = np.arange(n) % 3
    X = np.random.default_rng(seed).normal(1.5 * np.eye(3)[y]).round(1)
    return pd.DataFrame(X, columns=list("abc")), np.array(CLASSES)[y]


def quick(name):
    fewer = {"forest": {"n_estimators": 4}, "boosting": {"max_iter": 4}}
    return make_model(name, 0).estimator.set_params(**fewer.get(name, {}))


def fit(estimator, **options):
    """The facts of a rule, and its model."""
    X, y = rows(60, seed=0)
    model = SwitchingClassifier(estimator, cv=2, resamples=2, random_state=0, **options).fit(X, y)
    facts = json.loads(members(THREE_CLASSES)["rule.json"])
    del facts["format_version"], facts["probe"]
    steps = fit_transforms(X.to_numpy(), np.arange(len(X)) % 3, reshape=True, rounded=True)
    facts["fitted"]["transforms"] = [asdict(step) for step in steps]
    return facts, model


@cache
def packed():
    return storage.pack(*fit(quick("forest")))


def members(file):
    return archive.unzip(file if isinstance(file, bytes) else file.read_bytes())


def zipped(path, parts):
    with zipfile.ZipFile(path, "w") as file:
        for name, content in parts.items():
            file.writestr(name, content)
    return path


def edited(parts, name="rule.json", **changes):
    return parts | {name: json.dumps(json.loads(parts[name]) | changes).encode()}


def with_new_checksums(parts):
    return parts | {archive.CHECKSUMS: archive.list_checksums(parts)}


def refusal(rule, capsys):
    out = rule.parent / "out"
    assert main(["apply", str(rule), str(PLATE), "--out", str(out)]) == 2
    assert not out.exists()
    return capsys.readouterr().err


def reopened(folder, facts, model):
    storage.write(folder / "my.rule", storage.pack(facts, model))
    return storage.read(folder / "my.rule")


def assert_same_answers(model, other):
    X, _ = rows(200, seed=1)
    for ours, theirs in zip(*(m.assess(X, None, 0.95)[:3] for m in (model, other)), strict=True):
        assert_allclose(ours, theirs, atol=1e-9)
    estimates = [m.estimate_prevalence(X) for m in (model, other)]
    assert_allclose(estimates[0].interval, estimates[1].interval, atol=1e-6)


SAVED = ["logistic", "forest", "boosting"]
RECORDED = sorted(DATA.glob("rules/v*/*.rule"))


@pytest.mark.parametrize("rule", RECORDED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_rule_from_a_release_gives_the_results_it_gave_then(rule, tmp_path, monkeypatch):
    if rule.stem in MODELS:  # which must need nothing of skops, and so of scikit-learn's layout
        monkeypatch.setattr(skops.io, "loads", None)
    apply_rule(rule, PLATE, tmp_path)
    now = pd.read_csv(tmp_path / "applied.csv")
    then = pd.read_csv(rule.with_suffix(".csv"))
    same = ["sample", "predicted", "result", "p_ill", "p_well", "score"]
    same += ["confidence_low", "confidence_high"]
    pd.testing.assert_frame_equal(now[same], then[same], atol=2e-6)


@pytest.mark.parametrize("version", ["v1", "v2"])
@pytest.mark.parametrize("name", ["logistic", "own"])
def test_an_earlier_rule_is_rewritten_without_its_patients(version, name, tmp_path, capsys):
    old = DATA / f"rules/{version}/{name}.rule"
    new = tmp_path / "new.rule"
    assert main(["rewrite", str(old), str(new)]) == 0
    assert archive.sha256(new.read_bytes()) in capsys.readouterr().out
    assert storage.read(new).format_version == 3
    assert 40 not in lengths(new) and 40 in lengths(DATA / f"rules/v2/{name}.rule")  # the patients
    assert b'"roc"' not in members(new)["rule.json"]  # which lists their classes by rank
    summaries = [apply_rule(rule, PLATE, tmp_path / rule.stem) for rule in (old, new)]
    assert summaries[0]["applied"] == summaries[1]["applied"]
    tables = [(tmp_path / rule.stem / "applied.csv").read_text() for rule in (old, new)]
    assert tables[0] == tables[1]
    assert main(["rewrite", str(new), str(new)]) == 2


@pytest.mark.parametrize("name", ["svm", "forest", "boosting"])
def test_an_earlier_rule_whose_model_keeps_readings_is_not_rewritten(name, tmp_path, capsys):
    assert main(["rewrite", str(DATA / f"rules/v2/{name}.rule"), str(tmp_path / "new.rule")]) == 2
    assert "may keep patients' readings" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def lengths(rule):
    """The length of every axis and list in a rule's arrays and JSON."""

    def of_json(data):
        inside = data.values() if isinstance(data, dict) else data
        if not isinstance(data, dict | list):
            return set()
        return {len(data)}.union(*map(of_json, inside))

    found = set()
    for name, content in members(rule).items():
        if name.endswith(".npy"):
            found |= set(archive.load_array(content).shape)
        elif name.endswith(".json"):
            found |= of_json(json.loads(content))
    return found


@pytest.fixture
def assay(tmp_path):
    ill = np.arange(123) % 2
    igg = np.exp(np.random.default_rng(0).normal(1.8 * ill, 0.8)).round(4)
    table = pd.DataFrame({"status": np.where(ill, "ill", "well"), "IgG": igg})
    table.to_csv(tmp_path / "assay.csv", index=False)
    return tmp_path / "assay.csv"


@pytest.mark.parametrize("model", ["logistic", naive_bayes.GaussianNB()], ids=str)
def test_an_audit_saves_the_same_bytes_on_another_day_and_no_line_for_a_patient(
    model, assay, tmp_path, monkeypatch
):
    rules = [tmp_path / "first.rule", tmp_path / "second.rule"]
    options = {"model": model, "positive": "ill", "specificity": 0.9}
    summary = audit_file(assay, "status", tmp_path / "out", save=rules[0], **options)
    monkeypatch.setattr(pipeline.provenance, "now", lambda: "2040-01-01T00:00:00+00:00")
    monkeypatch.setattr(time, "time", lambda: 2.2e9)
    audit_file(assay, "status", tmp_path / "again", save=rules[1], **options)
    assert rules[0].read_bytes() == rules[1].read_bytes()
    assert summary["rule"]["checksum"] == archive.sha256(rules[0].read_bytes())
    assert not lengths(rules[0]) & {61, 62, 123, 124}


@pytest.mark.parametrize("name", ["forest", "boosting"])
def test_the_splits_of_saved_trees_lie_on_a_grid_and_not_between_readings(
    name, assay, tmp_path, monkeypatch
):
    estimator = quick(name)
    monkeypatch.setitem(MODELS, name, MODELS[name]._replace(make=lambda seed: estimator))
    audit_file(assay, "status", tmp_path / "out", model=name, save=tmp_path / "my.rule")
    stored = storage.read(tmp_path / "my.rule")
    [transform] = stored.facts["fitted"]["transforms"]
    parts = records.Parts()
    records.encode(stored.model.fitted_, parts)
    trees = [model.trees for model in parts.plain_models]
    splits = np.concatenate([table.threshold[table.left != plain.LEAF] for table in trees])
    assert len(splits) > 100 and not (splits % (transform["step"] / 2)).any()
    assert np.ptp(transform["fences"]) / transform["step"] <= 64
    assert estimator.min_samples_leaf >= 5


@pytest.mark.parametrize(
    "model",
    [
        "svm",
        svm.SVC(kernel="linear"),
        neighbors.KNeighborsClassifier(),
        ensemble.RandomForestClassifier(),
        ensemble.AdaBoostClassifier(),
        make_pipeline(preprocessing.QuantileTransformer(), linear_model.LogisticRegression()),
        FrozenEstimator(neighbors.KNeighborsClassifier().fit(*rows(9, seed=2))),
    ],
    ids=lambda model: str(model).split("(")[0],
)
def test_a_model_that_keeps_readings_is_refused_before_the_work(model, assay, monkeypatch):
    monkeypatch.setattr(pipeline, "run_study", None)
    with pytest.raises(ValueError, match="may keep patients' readings.*--apply NEW_FILE"):
        audit_file(assay, "status", assay.parent / "out", model=model, save=assay.parent / "a.rule")


def test_every_built_in_model_has_a_recorded_rule_in_every_format():
    for version in range(1, storage.FORMAT_VERSION + 1):
        names = MODELS if version < 3 else SAVED
        assert {rule.stem for rule in DATA.glob(f"rules/v{version}/*.rule")} == {*names, "own"}


@pytest.mark.parametrize("name", SAVED)
def test_a_built_in_model_is_stored_as_plain_arrays_and_answers_as_before(name, tmp_path):
    facts, model = fit(quick(name))
    stored = reopened(tmp_path, facts, model)
    assert stored.facts == facts and stored.format_version == 3
    assert_same_answers(stored.model, model)
    parts = members(tmp_path / "my.rule")
    assert {Path(name).suffix for name in parts} == {".json", ".npy", ""}
    assert b"sklearn." not in parts["model.json"]


@pytest.mark.parametrize(
    "model",
    [
        linear_model.LogisticRegression(),
        make_pipeline(preprocessing.StandardScaler(with_mean=False), svm.SVC(gamma=0.3)),
        make_pipeline(preprocessing.StandardScaler(with_std=False), tree.DecisionTreeClassifier()),
        ensemble.ExtraTreesClassifier(5, max_leaf_nodes=9, class_weight={False: 1, True: 4}),
        ensemble.RandomForestClassifier(5, min_samples_leaf=60),  # whose trees are single leaves
        ensemble.RandomForestClassifier(5, random_state=0),
        ensemble.HistGradientBoostingClassifier(max_iter=5, min_samples_leaf=2),
    ],
)
def test_a_plain_model_scores_as_scikit_learn_does(model, monkeypatch):
    monkeypatch.setattr(plain, "_BLOCK_ENTRIES", 700)
    X, y = rows(90, seed=0)
    model.fit(X, y == "naive")
    copy = conversion.to_plain(model)
    method = "decision_function" if hasattr(model, "decision_function") else "predict_proba"
    new, _ = rows(500, seed=1)
    for Z in (new, new + 0.05):  # halfway between two training values lies a threshold
        assert_allclose(getattr(copy, method)(Z), getattr(model, method)(Z), atol=1e-12)
    with pytest.raises(ValueError, match="only finite numbers"):
        getattr(copy, method)([[0, np.nan, 0]])


def test_a_row_on_a_threshold_goes_left():
    stump = conversion.to_plain(tree.DecisionTreeClassifier().fit([[0], [1]], [0, 1]))
    assert stump.predict_proba([[0.5], [0.5001]])[:, 1].tolist() == [0, 1]


@pytest.mark.parametrize(
    "estimator",
    [
        naive_bayes.GaussianNB(),
        svm.LinearSVC(),
        neural_network.MLPClassifier(2, max_iter=5),
        make_pipeline(decomposition.PCA(2), linear_model.LogisticRegression()),
        make_pipeline(preprocessing.KBinsDiscretizer(strategy="uniform"), svm.LinearSVC()),
        OutputCodeClassifier(naive_bayes.GaussianNB(), code_size=0.5, random_state=1),  # no scores
        FrozenEstimator(linear_model.LogisticRegression().fit(*rows(60, seed=2))),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_a_users_model_can_still_be_saved(estimator, tmp_path):
    storage.check_storable(estimator)
    facts, model = fit(estimator, grid=[0.2, 0.5, 0.8])
    assert_same_answers(reopened(tmp_path, facts, model).model, model)


def test_a_copy_that_answers_otherwise_is_not_saved(monkeypatch):
    to_plain = conversion.to_plain
    monkeypatch.setattr(
        conversion, "to_plain", lambda model: replace(to_plain(model), intercept=9.0)
    )
    with pytest.raises(ValueError, match="cannot store.*scikit-learn.*other answers"):
        storage.pack(*fit(quick("boosting")))


def test_a_users_model_is_probed_away_from_the_medians_unless_it_refuses():
    facts, model = fit(naive_bayes.GaussianNB())
    facts["fitted"]["transforms"] = [asdict(Transform(fill=0.5))] * 3
    assert len(np.unique(probe.make_rows(facts, model), axis=0)) == 16

    X, y = rows(60, seed=0)
    coded = make_pipeline(preprocessing.OneHotEncoder(), linear_model.LogisticRegression())
    model = SwitchingClassifier(coded, cv=2, random_state=0).fit((X > 0.5) / 2, y)
    assert probe.make_rows(facts, model).tolist() == [[0.5, 0.5, 0.5]]


def test_the_checksum_is_that_of_the_file(tmp_path):
    facts, model = fit(quick("forest"))
    stored = reopened(tmp_path, facts, model)
    assert stored.checksum == archive.sha256(packed())
    assert {"python", "companion", "numpy", "scikit-learn"} <= stored.versions.keys()
    facts["cutoffs"][0] -= 1e-9
    assert storage.checksum(storage.pack(facts, model)) != stored.checksum


def test_a_rule_of_format_2_keeps_the_checksum_that_its_reports_show():
    assert storage.read(DATA / "rules/v2/logistic.rule").checksum.startswith("c4146b0d4bcef5f8")


def test_saving_over_a_different_file_keeps_it(tmp_path):
    path = tmp_path / "my.rule"
    contents = [
        b"notes",
        THREE_CLASSES.read_bytes(),
        packed(),
        storage.pack(*fit(quick("logistic"))),
    ]
    kept = [storage.write(path, content) for content in contents]
    written = path.stat()
    assert kept[0] is None and storage.write(path, contents[-1]) is None
    assert path.stat().st_ino == written.st_ino
    assert [file.read_bytes() for file in [*kept[1:], path]] == contents
    assert len(list(tmp_path.iterdir())) == len(contents)
    assert kept[-1].name == f"my.{storage.read(kept[-1]).checksum[:12]}.rule"


def test_any_change_is_refused_by_the_name_of_the_part(tmp_path, capsys):
    parts = members(packed())
    changed = {
        "rule.json does not match": edited(parts, cutoffs=[-0.4, 0.9]),
        "made.json does not match": edited(parts, "made.json", date="2020-01-01"),
        "arrays/3.npy does not match": parts | {"arrays/3.npy": parts["arrays/3.npy"][:-1] + b"x"},
        "extra does not match": parts | {"extra": b""},
        "model.json is missing": {k: v for k, v in parts.items() if k != "model.json"},
        "SHA256SUMS, is missing": {k: v for k, v in parts.items() if k != "SHA256SUMS"},
        "was edited": edited(parts, format_version=1),
    }
    for cause, edit in changed.items():
        assert cause in refusal(zipped(tmp_path / "bad.rule", edit), capsys)
    assert storage.read(zipped(tmp_path / "repacked.rule", parts | {"arrays/": b""}))


NONSENSE = [
    ({"positive": 5}, "positive class 5 is none of 0 to 2"),
    ({"positive": -1}, "positive class -1"),
    ({"positive": True}, "positive class True"),
    ({"positive": None}, "no positive class"),
    ({"cutoffs": [float("nan")]}, "cut-offs [nan]"),
    ({"cutoffs": ["0.5"]}, "cut-offs ['0.5']"),
    ({"cutoffs": [1, 0]}, "cut-offs [1, 0]"),
    ({"cutoffs": [0, 1, 2]}, "cut-offs [0, 1, 2]"),
    ({"prevalence": [0.5, 0.5]}, "not 3 shares"),
    ({"prevalence": [0.5, 0.5, 0.5]}, "not 3 shares"),
    ({"prevalence": [1.5, -1, 0.5]}, "not 3 shares"),
    ({"schema": {"classes": CLASSES[::-1]}}, "lists of classes differ"),
    ({"fitted": {}}, "it lacks 'classes'"),
    ({"format_version": "2"}, "no format has the version '2'"),
]


@pytest.mark.parametrize(("change", "cause"), NONSENSE)
def test_nonsense_is_refused_in_either_format(change, cause, tmp_path, capsys):
    first = edited(members(THREE_CLASSES), **change)
    second = with_new_checksums(edited(members(packed()), **change))
    for parts in (first, second):
        assert cause in refusal(zipped(tmp_path / "bad.rule", parts), capsys)


def test_an_edit_of_version_1_is_refused_where_the_file_can_tell(tmp_path, capsys):
    parts = members(THREE_CLASSES)
    fitted = json.loads(parts["rule.json"])["fitted"]

    def first_transform(**change):
        step = asdict(replace(Transform(**fitted["transforms"][0]), **change))
        return {"fitted": fitted | {"transforms": [step, *fitted["transforms"][1:]]}}

    for change, cause in [
        ({"cutoffs": [-0.4, 0.9]}, "but its audit chose [-0.49"),
        ({"positive": 1}, "'naive', but was 'infected'"),
        ({"prevalence": [0.8, 0.1, 0.1]}, "its prevalence is [0.8"),
        ({"fitted": fitted | {"inputs": list("bac")}}, "columns are not those of its model"),
        (first_transform(scale=0.2), "other answers"),
        (first_transform(fences=[3, 1]), "transform of 'a' makes no sense"),
    ]:
        text = refusal(zipped(tmp_path / "bad.rule", edited(parts, **change)), capsys)
        assert cause in text and "was edited" in text


def test_a_damaged_file_is_refused(tmp_path, capsys):
    for whole in (THREE_CLASSES.read_bytes(), packed()):
        flipped = [whole[:i] + bytes([whole[i] ^ 4]) + whole[i + 1 :] for i in (99, 4000)]
        for content in (b"", b"a,b\n1,2\n", whole[:-40], *flipped):
            (tmp_path / "bad.rule").write_bytes(content)
            assert "bad.rule is damaged" in refusal(tmp_path / "bad.rule", capsys)


def test_a_later_format_asks_for_an_upgrade(tmp_path, capsys):
    later = zipped(tmp_path / "my.rule", edited(members(packed()), format_version=4, fitted=None))
    text = refusal(later, capsys)
    assert "its format is 4" in text and "damaged" not in text


@pytest.mark.parametrize("version", ["v1", "v2", "v3"])
def test_a_model_that_other_versions_cannot_open_is_not_called_damaged(
    version, tmp_path, capsys, monkeypatch
):
    rule = zipped(tmp_path / "my.rule", members(DATA / f"rules/{version}/own.rule"))
    monkeypatch.setattr(storage, "versions", lambda *names: {"scikit-learn": "7.0"})
    monkeypatch.setattr(skops.io, "loads", lambda *args, **options: [].no_such_layout)
    made, _, installed = refusal(rule, capsys).partition("cannot be used with")
    assert "scikit-learn 1.9.1" in made and "scikit-learn 7.0" in installed
    assert "damaged" not in made + installed


def test_a_type_outside_the_fixed_list_is_neither_stored_nor_opened(tmp_path, capsys):
    with pytest.raises(ValueError, match="cannot hold this Stranger"):
        storage.check_storable(Stranger())
    content = skops.io.dumps(Stranger())
    first = members(THREE_CLASSES) | {"model.skops": content}
    second = with_new_checksums(members(packed()) | {"own-models.skops": content})
    for parts in (first, second):
        assert "Stranger" in refusal(zipped(tmp_path / "bad.rule", parts), capsys)
    assert not Stranger.opened


@pytest.mark.parametrize("child", [0, 99])
def test_a_tree_with_a_broken_branch_never_reaches_scikit_learn(child):
    model = tree.DecisionTreeRegressor(max_depth=1).fit([[0], [1]], [0, 1])
    assert own_models.load(own_models.dump([model]))[0].predict([[1]]) == 1
    model.tree_.children_right[0] = child
    with pytest.raises(ValueError, match="leads nowhere"):
        own_models.load(own_models.dump([model]))
