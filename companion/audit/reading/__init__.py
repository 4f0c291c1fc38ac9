"""Turn a lab's table, however it was saved, into arrays. Nothing here knows of a classifier.

`dataset.load` and `dataset.load_new` are the ways in. A file passes through four stages:

1. Bytes become rows of text: `sheets`, which calls `workbook`, or `encoding` and `delimited`.
2. Rows become named columns: `table`, which calls `header` and `margins`.
3. Columns become labels (`labels`), measurements (`columns`, which calls `numbers`, `titres` and
   `ranges`), and what goes with them (`extras`). `cells` reads one cell, and `roles` one name.
4. `dataset` joins these, with the `schema` by which a new file is read in the same way.

Whatever is skipped, merged or assumed gets a note. What could mean two things is refused.
"""
