## The rule's file

A rule is a zip archive of JSON and plain NumPy arrays, with no pickle. **It has no line for a patient.**
It holds:

- the model's coefficients or trees, the cut-offs and the audit's rates;
- each class's shares of some ranges of the score, for the [prevalence](prevalence.md). No range has an
  edge unless five donors or more lie on each side of it;
- for each column, the lowest, highest and median reading and a few quantiles. These, and a cut-off,
  can be single patients' values, though nothing says whose.

That is no formal guarantee of privacy: the smaller a class, the more its summaries say of its members.

`--save` refuses a model that could keep readings, before the audit starts. To use such a model, give
the audit `--apply NEW_FILE` in place of `--save`.

| Model | Saved? |
|---|---|
| `logistic` | Yes |
| `forest`, `boosting` | Yes. They see each column rounded to at most 64 steps, and a leaf holds five rows. The splits still show roughly where readings lay. |
| Your own linear model, discriminant analysis, naive Bayes or `MLPClassifier`, also behind a scaler, `SimpleImputer` or `PCA` | Yes |
| `svm`, nearest neighbours, your own trees, and the rest | No. Support vectors are rows, and a split lies midway between two readings. |

The built-in models and `LogisticRegression` give the same results under any supported scikit-learn.
Others are stored by [skops](https://skops.readthedocs.io), and may stop opening under a later one. The
message then names the versions that made the rule.

A rule's checksum is the SHA-256 of its file. Repeating an audit on the same installation gives the same
bytes, and saving over a different rule keeps the old one beside it, as `NAME.CHECKSUM.rule`.
`companion apply` checks every part of the file, and that the model answers some made-up rows as it did.
If not, it exits with 2 and names the part. **This catches accidents, and is no signature**, so compare
the checksum in a report with the one in your records.

### Rules of formats 1 and 2

Rules from releases 0.2 and 0.3 open, and give the same results for each sample (in format 1, for those
with all their readings). Their prevalence estimates are made by today's method. **They hold each
audited patient's class and score**, from which readings can be worked out. Before you pass one on,
make a copy without them:

```bash
companion rewrite old.rule new.rule
```

The copy has a new checksum. An earlier `svm`, `forest` or `boosting` rule keeps readings in its model
and is refused: repeat its audit. Format 2's checksum is that of its parts, not of its file. Format 1
has no checksums inside, so not every edit of it can be found.
