"""The pins fit every supported Python, and the imitated processor really rounds otherwise."""

import os
import platform
import re
import subprocess
import sys
import tomllib
from collections import Counter
from pathlib import Path

import pytest
from numpy._core._multiarray_umath import __cpu_features__
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
SUMS_AND_FUNCTIONS = """
import hashlib, math, numpy as np
x = np.linspace(0.1, 9, 40_000)
square = x.reshape(200, 200)
for result in (square @ square, np.tanh(x), np.array([math.exp(v) for v in x])):
    print(hashlib.sha256(result).hexdigest())
"""


@pytest.mark.parametrize("python", ["3.11.2", "3.11.9", "3.12.0", "3.14.0", "3.15.0"])
def test_each_requirement_has_one_pin_that_meets_it(python):
    markers = {"python_full_version": python, "python_version": python.rpartition(".")[0]}
    lines = (ROOT / "constraints.txt").read_text(encoding="utf-8").splitlines()
    pins = [Requirement(line) for line in lines if not line.startswith("#")]
    pins = [pin for pin in pins if not pin.marker or pin.marker.evaluate(markers)]
    assert set(Counter(canonicalize_name(pin.name) for pin in pins).values()) == {1}

    pinned = {canonicalize_name(pin.name): next(iter(pin.specifier)).version for pin in pins}
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    for line in sum(project["optional-dependencies"].values(), project["dependencies"]):
        wanted = Requirement(line)
        assert pinned[canonicalize_name(wanted.name)] in wanted.specifier


@pytest.mark.skipif(
    platform.libc_ver()[0] != "glibc" or not __cpu_features__.get("X86_V3"),
    reason="the imitation needs Linux, and a processor that NumPy knows to have AVX2 and FMA",
)
def test_the_imitated_processor_changes_last_bits_in_blas_numpy_and_libc():
    makefile = (ROOT / "Makefile").read_text(encoding="utf-8")
    imitation = dict(re.findall(r"^test-other-processor: export (\w+) = (.+)$", makefile, re.M))
    native = {name: value for name, value in os.environ.items() if name not in imitation}
    command = [sys.executable, "-c", SUMS_AND_FUNCTIONS]
    ours, other = (
        subprocess.check_output(command, env=env).split() for env in (native, native | imitation)
    )
    assert [a != b for a, b in zip(ours, other, strict=True)] == [True, True, True]
