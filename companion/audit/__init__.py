"""Audit a classifier on a spreadsheet: the code behind ``companion audit`` and ``apply``.

Start at `pipeline`, and then `study`. The data flows one way:

==========================================  =====================================================
`reading`, `checks`                         a file becomes a table, and its faults are named
`transforms`, `models`, `crossfit`          each row is assessed by a model that never saw it
`gaps`, `consistency`, `calls`              each row gets a call, a doubt, or no result
`rates`, `detection`, `cutoffs`, `summary`  the calls are measured; `records` has the types
`findings`, `verdict`                       the measurements are judged
`rule`, `storage`                           the fitted rule is kept, and calls new files
`rows`, `layout`, `report`, `terminal`      the results are set out; `output` writes them
==========================================  =====================================================
"""

from importlib import import_module
from typing import Any

__all__ = ["apply_rule", "audit_file"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `companion --help` loads neither pandas nor matplotlib.
    if name in __all__:
        return getattr(import_module("companion.audit.pipeline"), name)
    raise AttributeError(f"module 'companion.audit' has no attribute {name!r}")
