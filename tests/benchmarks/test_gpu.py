"""The GPU benchmark, rehearsed on a CPU from a tree that is not installed."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from companion.mnist.readings import reproduction
from companion.mnist.runs import Run

ROOT = Path(__file__).parents[2]

#: Makes every installed package but the nine that a bare GPU machine has, and theirs, look absent.
BLOCKER = """
import re, sys
from importlib import metadata
from importlib.machinery import PathFinder

def plain(name):
    return re.match(r"[\\w.-]+", name)[0].lower().replace("_", "-")

kept, todo = set(), "torch numpy scipy pandas scikit-learn matplotlib joblib tqdm pytest".split()
while todo:
    if (name := plain(todo.pop())) not in kept:
        kept.add(name)
        try:
            todo += [r for r in metadata.requires(name) or [] if "extra" not in r]
        except metadata.PackageNotFoundError:
            pass
installed = metadata.packages_distributions()
absent = {name for name, owners in installed.items() if not kept & set(map(plain, owners))}

class Bare(PathFinder):
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        return None if name in absent - {"companion"} else super().find_spec(name, path, target)

sys.meta_path[sys.meta_path.index(PathFinder)] = Bare

def no_network(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise OSError("there is no network")

sys.addaudithook(no_network)
"""


def test_the_gpu_benchmark_runs_from_a_bare_tree_and_its_results_are_collected(tmp_path):
    tree, out, site = tmp_path / "tree", tmp_path / "out", tmp_path / "site"
    for name in ("companion", "benchmarks", "tests"):
        shutil.copytree(ROOT / name, tree / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("conftest.py", "pyproject.toml"):
        shutil.copy(ROOT / name, tree)
    site.mkdir()
    (site / "sitecustomize.py").write_text(BLOCKER)
    env = os.environ | {"PYTHONPATH": str(site), "COMPANION_DEVICE": "cpu"}
    env.pop("COMPANION_CACHE", None)

    def python(*words):
        command = [sys.executable, *map(str, words)]
        return subprocess.run(command, cwd=tree, env=env, capture_output=True, text=True)

    def files():
        return {path: path.stat().st_mtime_ns for path in tree.rglob("*") if path.is_file()}

    assert "ModuleNotFoundError" in python("-c", "import platformdirs").stderr
    before = files()
    for _ in range(2):  # with no time, each piece saves one checkpoint
        result = python("benchmarks/gpu.py", "--out", out, "--rehearse", "--minutes", 0)
    assert "Paused in gpu-printed" in result.stdout, result.stdout + result.stderr
    left = sorted(path.relative_to(out).as_posix() for path in out.rglob("*") if path.is_file())
    assert left == ["gpu-heads/labels.npz", "gpu.json", "tests.log", "work.zip"]
    assert any("unfinished" in name for name in zipfile.ZipFile(out / "work.zip").namelist())

    out = out.rename(tmp_path / "carried")
    result = python("benchmarks/gpu.py", "--out", out, "--rehearse")
    assert "All done" in result.stdout, result.stdout + result.stderr
    assert files() == before

    assert "rehearsal" in python("benchmarks/gpu.py", "--collect", out).stderr
    results = json.loads((out / "gpu.json").read_text())
    (out / "gpu.json").write_text(json.dumps(results | {"rehearsal": False, "device": "A card"}))
    assert python("benchmarks/gpu.py", "--collect", out, "--no-references").returncode == 0
    run = Run.load(tree / "companion/stored/mnist/gpu-printed.npz")
    assert run.record["resumed"] and run.settings.initial_steps == reproduction().initial_steps
    assert "A card" in (tree / "book/gpu.inc").read_text()
