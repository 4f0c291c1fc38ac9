"""Settings shared by pytest's run of the tests and nbval's run of the notebooks."""

from importlib.util import find_spec

import pytest

# The book needs no transformers, so the one module that imports it may be out of reach.
collect_ignore = [] if find_spec("transformers") else ["companion/language/model.py"]


def pytest_collectstart(collector):
    # The references hold text only. Every table and slider also has a text form, which is compared.
    if collector.path.suffix == ".ipynb" and hasattr(collector, "skip_compare"):
        collector.skip_compare += ("text/html",)


def pytest_runtest_call(item):
    # An example must run as a reader copies it, without the names of its module.
    if isinstance(item, pytest.DoctestItem):
        item.dtest.globs.clear()
        item.dtest.globs["__name__"] = "__main__"
