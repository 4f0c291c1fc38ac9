## The audit

### Rates and cautions

`python benchmarks/audit_honesty.py` audits fresh simulated tables. For a cut-off, the truth is the stored
rule's own rate on 20,000 new rows a class. The 95% intervals held it this often:

| Negative + positive rows, and target | Sensitivity | Specificity | AUC |
|---|---|---|---|
| Gaussian, 300 + 100 rows, specificity 99% | 30 of 30 | 29 of 30 | 29 of 30 |
| Skewed, 60 + 60 rows, sensitivity 95% | 30 of 30 | 29 of 30 | 27 of 30 |
| Titres, 200 + 100 rows, specificity 98% | 28 of 30 | 30 of 30 | 29 of 30 |
| Donors, 300 + 300 rows, grey zone at 95% | 57 of 60 | 58 of 60 | 29 of 30 |

The reported rates' bias was at most 1.5 points. The intervals are wide where rows
are few: in the first line the sensitivity's spans 21 points.

| Caution on | Simulated tables | Given |
|---|---|---|
| Consistency | Three Gaussian classes of 100 rows, which suit the model | 0 of 30 |
| Reliability | The same | 1 of 30 |
| Consistency | Three classes of 1,000 rows with unequal covariances, which do not | 0 of 5 |
| Reliability | The same | 5 of 5 |
| Subsets | Four sites assigned at random | 0 of 50 |
| New file | 96 labelled rows of the audited classes, at another prevalence | 0 of 50 |
| New file | 2,000 such rows | 0 of 50 |

A wrong model can thus be consistent, and only the true classes expose it.

### Statuses

`python benchmarks/audit_calls.py` tests [the statuses](audit.md#statuses). Four rules for each assay called
1,200 new rows whole, and again with a tenth of each column's readings lost. These shares of the rows were
`decided` and wrong. In brackets is what would come of silently taking the median for a lost reading.

| Assay | Whole | Lost at random | Highest lost |
|---|---|---|---|
| Two antibodies, cut-off at 99% | 0.9% | 0.7% (2.9%) | 0.8% (10.9%) |
| Three classes, five columns | 4.8% | 3.1% (5.8%) | 4.0% (9.7%) |
| Two classes, ten skewed columns, svm | 1.5% | 0.6% (2.1%) | 0.8% (2.1%) |

No decided call differed from that on the whole plate. From 10% to 31% of the rows had no result. The
highest readings belong to the clearest rows, so losing them can raise the errors' share of the rows that
are still decided, although it adds no error.

With known Gaussian densities, 30 models for each line called 1,200 new rows without a cut-off. The last
two columns are for the 95% interval of the call's probability.

| Training rows | Undecided | Bayes label if decided | If undecided | Interval holds | Its width |
|---|---|---|---|---|---|
| 2 clear classes of 100 rows | 2.5% | 100.0% | 87.3% | 99.5% | 0.08 |
| 6 clear classes of 40 rows | 3.6% | 100.0% | 85.8% | 99.6% | 0.31 |
| 2 overlapping classes of 20 rows | 73.2% | 99.6% | 85.8% | 97.2% | 0.72 |
| 2 overlapping classes of 500 rows | 12.1% | 100.0% | 79.6% | 95.9% | 0.12 |
| 3 overlapping classes of 100 rows, 30 columns | 59.3% | 99.7% | 80.9% | 98.3% | 0.78 |
| 2 overlapping classes of 50 rows, 30 columns | 43.1% | 98.9% | 79.0% | 97.5% | 0.84 |
| 2 overlapping classes of 100 rows, 100 columns | 56.6% | 98.3% | 78.5% | 98.3% | 0.95 |
| 2 clear classes of 30 rows, 100 columns | 43.7% | 97.5% | 79.6% | 93.2% | 1.00 |

In the last four lines nearly all columns are noise, and the interval holds because it admits to knowing
little. By a cut-off for 95% specificity, 99.6% or more of the decided rows got the result of the ideal
cut-off, on a strong assay with 1.5% undecided and on a weak one with 21%.

The same script surveys 3,000 people at a prevalence of 5%, with the readings under a detection limit
written as `<LIMIT`:

| Readings under the limit | Estimate withheld | Mean estimate | Interval holds |
|---|---|---|---|
| 0% | 1 of 100 | 5.1% | 94 of 99 |
| 47% | 2 of 100 | 5.1% | 93 of 98 |
| 90% | 1 of 100 | 5.1% | 95 of 99 |
| 97% | 0 of 100 | 5.0% | 100 of 100 |

### Time and memory

`python benchmarks/audit_speed.py` times the whole command with the default model, once for each size, in
a fresh process on one thread of an AMD EPYC. Its tables have 30 measurements, with 1% of the cells empty
and 1% `<0.01`.

| Rows | Classes | Format | CPU time | Peak memory |
|---|---|---|---|---|
| 500 | 2 | csv | 4 s | 0.23 GB |
| 500 | 10 | csv | 11 s | 0.24 GB |
| 100,000 | 3 | csv | 26 s | 0.47 GB |
| 100,000 | 3 | xlsx | 29 s | 0.45 GB |

The other choices of `--model` take longer.
