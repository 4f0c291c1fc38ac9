## The checks on a table

`python benchmarks/false_alarms.py` runs [the checks](tables.md#the-checks) on the 18 development data
sets of `benchmarks/helpers/peers_data.py`. Each is sorted by class and given a sample number, plates and dates that
have nothing to do with the class. The thresholds were set with these data sets in view, so other
tables may fare worse.

Checked whole, 2 of the 18 get a caution, both for replicates: 156 rows of `segment` are exact copies,
and about 28% of the rows of `vowel` have a near twin. The table counts three draws of 200 rows from
each data set, with a new file of 96 other rows at a random prevalence. A fault in one column is
planted in the most varied one. For a changed file, only a caution about that change counts.
Duplicates count also if the audit groups them by itself, and a clean table that it groups counts as cautioned.

| File | Cautioned, of 54 |
|---|---|
| Clean table | 6: `vowel` three times, a yes-or-no column of `australian` twice as a copy, and a wild cell in `abalone` |
| Clean new file | 0 |
| 5% of all readings lost at random | 0 |
| A recoded label, 3% of it redrawn | 54 |
| A label cut from a column at its median | 42 |
| Two plates for each class | 54 |
| Duplicates under an identifier | 54 |
| Duplicates with 1% noise and no identifier | 29 |
| Half of one class's readings lost | 53 |
| Two cells of -999 | 54 |
| Two cells 1,000 times the median | 49 |
| A new column times 1,000 | 54 |
| A new column times 10 | 49 |
| A new column divided by 1,000 | 43 |

Unnamed duplicates are found in continuous measurements, and mostly missed in scores and counts.
