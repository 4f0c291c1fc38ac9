"""Turn a lab's table, however it was saved, into arrays. Nothing here knows of a classifier.

Two rules hold throughout. Every row is accounted for: it is set aside only where the data prove
what it is, and is otherwise a sample, or the file is refused by row. And a rule is a contract: a
new file is read by the audited one's `schema`, and what breaks that is refused or gets no result.

`dataset.load` and `dataset.load_new` are the ways in. A file passes through four stages:

1. Bytes become rows of text: `sheets`, by way of `text` or `workbook`.
2. Rows become a `table` of named columns: `header` finds the names, and `margins` sets aside the
   rows that are no samples.
3. Columns are chosen (`columns`, by their `roles`) or held to the `contract`, and then read as
   `labels` or as `measurements` (by way of `cells`, `numbers`, `units` and `ranges`).
4. `wells` says what each row is, and `groups` which rows belong together.
"""
