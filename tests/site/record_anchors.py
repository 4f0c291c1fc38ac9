"""Write down the pages and anchors of a built book, for `test_addresses.py` to hold later ones to.

To record a release: ``python tests/site/record_anchors.py _build/html tests/site/anchors/X.json``.
"""

import json
import re
import sys
from pathlib import Path

from bs4 import BeautifulSoup

#: Ids that a tool made up, which no reader was offered as a link.
MADE_UP = re.compile(r"id\d+|codecell\d+|T_\w+")


def anchors(page):
    article = BeautifulSoup(page.read_text(encoding="utf-8"), "html.parser").article
    if article is None:  # only a forwarding address
        return []
    ids = [tag["id"] for tag in article.select("[id]:not(svg *, .moved)")]
    return sorted(name for name in set(ids) if not MADE_UP.fullmatch(name))


if __name__ == "__main__":
    site = Path(sys.argv[1])
    lines = []
    for page in sorted([*site.glob("book/*.html"), *site.glob("chapters/*.html")]):
        name = page.relative_to(site).with_suffix("").as_posix()
        lines.append(f' "{name}": {json.dumps(anchors(page))}')
    Path(sys.argv[2]).write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
