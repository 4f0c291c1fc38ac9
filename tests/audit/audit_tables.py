"""Made-up assays, and a quick way to audit them."""

import html
import re
from functools import partial

import numpy as np
import pandas as pd
import pytest

from companion import SwitchingClassifier
from companion.audit import apply_rule, audit_file, figures
from companion.audit.model import fitted
from companion.cli import main


def assay(counts, seed=0, names=("ill", "well"), gap=2.5):
    y = np.repeat(np.arange(len(counts)), counts)
    X = np.random.default_rng(seed).normal(gap * np.eye(3)[y]).round(4)
    return pd.DataFrame(X, columns=list("abc")).assign(status=np.array(names)[y])


def sera(healthy, infected, seed=0):
    """A good serological assay. IgG tells the classes apart, and IgM says little."""
    rng = np.random.default_rng(seed)
    ill = rng.permutation(np.repeat([False, True], [healthy, infected]))
    columns = {
        "sample_id": [f"P{i + 1:03}" for i in range(len(ill))],
        "IgG": rng.lognormal(np.where(ill, 0.1, -1.8), 0.4).round(3),
        "IgM": rng.lognormal(np.where(ill, -1.6, -1.8), 0.45).round(3),
        "status": np.where(ill, "infected", "healthy"),
    }
    return pd.DataFrame(columns)


def save(frame, path):
    frame.to_csv(path, index=False)
    return path


def run(*words):
    return main(list(map(str, words)))


def applied(rule, frame, folder, **options):
    """The summary and the rows of `companion apply` on a frame."""
    summary = apply_rule(rule, save(frame, folder / "plate.csv"), folder / "plate", **options)
    return summary, pd.read_csv(folder / "plate/applied.csv")


def page_text(folder):
    page = (folder / "report.html").read_text("utf-8").partition("<main>")[2]
    return " ".join(html.unescape(re.sub("<.*?>", " ", page)).split())


def finding(summary, topic):
    return next(entry for entry in summary["verdict"]["findings"] if entry["topic"] == topic)


class Blank(dict):
    def __missing__(self, name):
        return ""


def set_resamples(patch, number):
    patch.setattr(fitted, "SwitchingClassifier", partial(SwitchingClassifier, resamples=number))


def make_quick(patch):
    """Audit without drawing and with few resamples, which would take most of the time."""
    patch.setattr(figures, "draw", lambda measured: Blank())
    set_resamples(patch, 3)


@pytest.fixture
def audit(tmp_path, monkeypatch):
    """Audit a frame quickly."""
    make_quick(monkeypatch)

    def audit(frame, new=None, **options):
        apply = None if new is None else save(new, tmp_path / "new.csv")
        file = save(frame, tmp_path / "assay.csv")
        return audit_file(file, "status", tmp_path / "out", apply=apply, **options)

    return audit
