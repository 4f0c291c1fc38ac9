"""A rule's file gives the same results under any version, or is refused with the cause."""

import json
import zipfile
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import skops.io
from numpy.testing import assert_allclose
from sklearn import ensemble, linear_model, naive_bayes, preprocessing, svm, tree
from sklearn.frozen import FrozenEstimator
from sklearn.multiclass import OutputCodeClassifier
from sklearn.pipeline import make_pipeline

from companion import SwitchingClassifier
from companion.audit import apply_rule, storage
from companion.audit.model.choices import MODELS, make_model
from companion.audit.model.transforms import Transform, fit_transforms
from companion.audit.storage import archive, conversion, own_models, plain, probe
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
    steps = fit_transforms(X.to_numpy(), np.arange(len(X)) % 3, reshape=True)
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


def test_every_built_in_model_has_a_recorded_rule_in_every_format():
    for version in range(1, storage.FORMAT_VERSION + 1):
        assert {rule.stem for rule in DATA.glob(f"rules/v{version}/*.rule")} == {*MODELS, "own"}


@pytest.mark.parametrize("name", MODELS)
def test_a_built_in_model_is_stored_as_plain_arrays_and_answers_as_before(name, tmp_path):
    facts, model = fit(quick(name))
    stored = reopened(tmp_path, facts, model)
    assert stored.facts == facts and stored.format_version == 2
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
        svm.SVC(kernel="linear"),
        ensemble.GradientBoostingClassifier(n_estimators=2),
        make_pipeline(preprocessing.KBinsDiscretizer(strategy="uniform"), quick("forest")),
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
    monkeypatch.setattr(conversion, "to_plain", lambda model: replace(to_plain(model), gamma=9.0))
    with pytest.raises(ValueError, match="cannot store.*scikit-learn.*other answers"):
        storage.pack(*fit(quick("svm")))


def test_a_users_model_is_probed_away_from_the_medians_unless_it_refuses():
    facts, model = fit(naive_bayes.GaussianNB())
    facts["fitted"]["transforms"] = [asdict(Transform(fill=0.5))] * 3
    assert len(np.unique(probe.make_rows(facts, model), axis=0)) == 16

    X, y = rows(60, seed=0)
    coded = make_pipeline(preprocessing.OneHotEncoder(), linear_model.LogisticRegression())
    model = SwitchingClassifier(coded, cv=2, random_state=0).fit((X > 0.5) / 2, y)
    assert probe.make_rows(facts, model).tolist() == [[0.5, 0.5, 0.5]]


def test_the_checksum_is_that_of_the_rule_and_not_of_its_date(tmp_path):
    facts, model = fit(quick("forest"))
    stored = reopened(tmp_path, facts, model)
    assert stored.checksum == storage.checksum(packed())
    assert {"python", "companion", "numpy", "scikit-learn"} <= stored.versions.keys()
    facts["audit"]["date"] = "2030-01-01T00:00:00+00:00"
    assert storage.checksum(storage.pack(facts, model)) == stored.checksum
    facts["cutoffs"][0] -= 1e-9
    assert storage.checksum(storage.pack(facts, model)) != stored.checksum


def test_saving_over_a_different_file_keeps_it(tmp_path):
    path = tmp_path / "my.rule"
    contents = [b"notes", THREE_CLASSES.read_bytes(), packed(), storage.pack(*fit(quick("svm")))]
    kept = [storage.write(path, content) for content in contents]
    assert kept[0] is None and storage.write(path, contents[-1]) is None
    assert [file.read_bytes() for file in [*kept[1:], path]] == contents
    assert len(list(tmp_path.iterdir())) == len(contents)
    assert kept[-1].name == f"my.{storage.read(kept[-1]).checksum[:12]}.rule"


def test_any_change_to_version_2_is_refused_by_the_name_of_the_part(tmp_path, capsys):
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
    later = zipped(tmp_path / "my.rule", edited(members(packed()), format_version=3, fitted=None))
    text = refusal(later, capsys)
    assert "its format is 3" in text and "damaged" not in text


@pytest.mark.parametrize("version", ["v1", "v2"])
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
    with pytest.raises(ValueError, match="--save cannot store.*Stranger"):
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
