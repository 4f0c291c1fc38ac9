"""Execute the notebooks and render the book. Needs the ``book`` extra.

`build` lists the steps. `cache` decides which notebooks must run, and `execution` runs one.
`outline` reads what they hold, for the Sphinx hooks in ``book/_hooks``. `course` joins the rendered
pages that belong on paper, and `pdf` prints them. `handouts` makes a reader's own notebooks.
"""
