"""Where the book's sources are, and where the book is published."""

import hashlib
import os
import re
import shutil
from pathlib import Path

from companion._shared.files import atomic_path, cache_dir

#: The folder of the package that is running.
PACKAGE = Path(__file__).resolve().parents[1]
#: Where a wheel keeps the book's sources. A checkout has no such folder.
_SHIPPED = PACKAGE / "_sources"


def other_checkout(folder: Path) -> Path | None:
    """The checkout that `folder` lies in, unless it is the one whose package is running."""
    folder = folder.resolve()
    for root in (folder, *folder.parents):
        if (root / "_toc.yml").is_file() and (root / "companion/book/build.py").is_file():
            return None if root == PACKAGE.parent else root
    return None


def python_path() -> list[str]:
    """The ``PYTHONPATH`` under which a process in any folder imports this very package."""
    inherited = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    paths = [os.path.abspath(path) for path in inherited if path]
    if _SHIPPED.is_dir():
        return paths
    # The environment may have another checkout installed.
    return [str(PACKAGE.parent), *paths]


def sources() -> Path:
    """The folder that holds ``notebooks`` and ``book``, to read from."""
    return _SHIPPED if _SHIPPED.is_dir() else PACKAGE.parent


def workspace() -> Path:
    """The folder to build in: the checkout, or a copy of the installed sources in the cache."""
    if not _SHIPPED.is_dir():
        return PACKAGE.parent
    installation = hashlib.sha256(bytes(PACKAGE)).hexdigest()[:12]
    root = cache_dir() / f"book-{installation}"
    for folder in ("book", "notebooks"):
        shutil.rmtree(root / folder, ignore_errors=True)
    copy_files(_SHIPPED, root)
    return root


def copy_files(source: Path, target: Path) -> None:
    """Copy a tree file by file, without its permissions, and leave other files in `target` be."""
    for path in source.rglob("*"):
        if path.is_file() and "__pycache__" not in path.parts:
            with atomic_path(target / path.relative_to(source)) as temporary:
                shutil.copyfile(path, temporary)


def repository() -> str | None:
    """The repository's URL, from ``$COMPANION_REPOSITORY``, if the build is told it."""
    url = os.environ.get("COMPANION_REPOSITORY", "").rstrip("/").removesuffix(".git")
    if url and not re.fullmatch(r"https://[\w.:-]+(/[\w.~-]+){2,}", url):
        raise ValueError("the repository must be a URL such as https://github.com/OWNER/NAME")
    return url or None


def github_project() -> str | None:
    """``OWNER/NAME``, if the repository is known and is on GitHub."""
    match = re.fullmatch(r"https://github\.com/([^/]+/[^/]+)", repository() or "")
    return match[1] if match else None


def site_url() -> str | None:
    """The published book's URL: ``$COMPANION_SITE``, or else the repository's GitHub Pages."""
    url = os.environ.get("COMPANION_SITE", "").rstrip("/")
    if url:
        if not re.fullmatch(r"https?://[\w.:-]+(/[\w.~%-]+)*", url) or url.endswith(".html"):
            raise ValueError("the site must be a folder's URL, such as https://example.org/book")
        return url
    project = github_project()
    if project is None:
        return None
    owner, name = project.split("/")
    host = f"{owner.lower()}.github.io"
    # GitHub serves the repository that is named for the host from the host's root.
    return f"https://{host}" if name.lower() == host else f"https://{host}/{name}"
