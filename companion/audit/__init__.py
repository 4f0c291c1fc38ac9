"""Audit a classifier on a spreadsheet: the code behind ``companion audit``."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from companion.audit.pipeline import audit_file

__all__ = ["audit_file"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `companion --help` loads neither pandas nor matplotlib.
    if name == "audit_file":
        from companion.audit.pipeline import audit_file

        return audit_file
    raise AttributeError(f"module 'companion.audit' has no attribute {name!r}")
