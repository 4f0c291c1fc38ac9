"""Audit a classifier on a spreadsheet: the code behind ``companion audit`` and ``apply``.

Start at `pipeline`. The data flows one way, through these rooms:

===========  =======================================================================
`reading`    a file becomes a table, or is refused
`checks`     the table's faults are named
`model`      a classifier is fitted, and gives each row a call, a doubt or no result
`study`      held-out calls are measured, and the cut-offs are set
`rule`       the fitted rule is locked and calls new files; `storage` keeps it
`report`     the results are judged, set out and written; `figures` draws them
===========  =======================================================================

`options` declares what a user may ask, and `records` what the summary holds.
"""

from importlib import import_module
from typing import Any

__all__ = ["apply_rule", "audit_file", "rewrite_rule"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `companion --help` loads neither pandas nor matplotlib.
    if name in __all__:
        return getattr(import_module("companion.audit.pipeline"), name)
    raise AttributeError(f"module 'companion.audit' has no attribute {name!r}")
