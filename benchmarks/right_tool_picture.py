"""Copy the figure of the turning boundaries from its chapter to the landing page.

    python benchmarks/right_tool_picture.py

The chapter is run first, unless the last build has it already.
"""

import base64
from pathlib import Path

from companion._shared.files import atomic_path
from companion.book.cache import execute_cached

ROOT = Path(__file__).parents[1]
PICTURE = ROOT / "book" / "_static" / "right_tool.png"
TAG = "landing-picture"


def main() -> None:
    """Write the image of the chapter's cell that has the tag."""
    source = ROOT / "notebooks" / "right_tool.py"
    notebook = execute_cached([source], ROOT / "_build" / "executed")[source.stem]
    (cell,) = [cell for cell in notebook.cells if TAG in cell.metadata.get("tags", [])]
    (image,) = [output.data["image/png"] for output in cell.outputs if "data" in output]
    with atomic_path(PICTURE) as temporary:
        temporary.write_bytes(base64.b64decode(image))


if __name__ == "__main__":
    main()
