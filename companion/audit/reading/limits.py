"""The largest and smallest tables that an audit accepts."""

MAX_BYTES = 1_000_000_000
MAX_UNPACKED_BYTES = 2_000_000_000
MAX_ROWS = 2_000_000
MAX_COLUMNS = 5_000
MAX_CELLS = 100_000_000
MAX_CLASSES = 20
MAX_CATEGORIES = 50
# Tree models compute in single precision, which ends near 3e38.
MAX_MAGNITUDE = 1e30
# Every training fold must keep enough of each class to be split again.
MIN_CLASS_SIZE = 5
# The column names, the separator and the worksheet are judged by this many rows from the top.
HEAD_ROWS = 200


def check_bytes(size: int, limit: int) -> None:
    """Refuse a file of `size` bytes if that is past the `limit`."""
    if size > limit:
        raise ValueError(f"the file, once unpacked, is larger than the limit of {limit:,} bytes.")


def check_table(rows: int, cells: int) -> None:
    """Refuse a table with too many `rows` or `cells`."""
    if rows > MAX_ROWS or cells > MAX_CELLS:
        raise ValueError(
            f"the table is past the limit of {MAX_ROWS:,} rows or {MAX_CELLS:,} cells."
        )
