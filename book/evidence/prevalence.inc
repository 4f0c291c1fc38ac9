## Prevalence against the peers

`pip install ".[benchmarks]" && python benchmarks/peers.py` writes `benchmarks/results/peers.json`, with
each data set's results. It keeps the base models' outputs and the peers' results in a cache
(`--cache DIR`), so a second run is quick. The peers are those of scikit-learn 1.9, probmetrics 1.3 and
QuaPy 0.2.3.

It uses 28 data sets of 2 to 5 classes and 300 to 2,000 training rows. The defaults were chosen on 18.
The other ten were held out from that choice. Each set is split once. For each kind of shift, 12 samples of
300 test rows are drawn at random prevalences: *uniform* on the simplex, or *sparse* (Dirichlet 0.2),
where some class is usually almost absent.

**The base model is held fixed.** Within a row of the tables, every method wraps the same model, gets
the same rows and folds, and keeps its default options. Three of the five models are overconfident:
Gaussian naive Bayes, gradient boosting with no early stopping, and a network with 16 hidden units.

- **Log loss** is ours over that of the best calibrator, with the same correction to the true
  prevalence. The calibrators are `CalibratedClassifierCV` (sigmoid, isotonic or temperature),
  [bias-corrected temperature scaling](bibliography.md#alexandari-2020) (BCTS), and probmetrics'
  [structured matrix scaling](bibliography.md#berta-2025) (SMS), fitted to each fold or to all held-out rows.
- **Error** is our mean absolute prevalence error over that of the best of ten rivals: EM after each of
  those calibrators, and [QuaPy](bibliography.md#moreo-2021)'s [EMQ](bibliography.md#saerens-2002),
  calibrated EMQ, [PACC](bibliography.md#bella-2010) and [KDEy](bibliography.md#moreo-2024).

Both are geometric means over data sets, against the peer that is strongest with that base model, and
below 1 ours is better. The figures in brackets are against whichever peer proved best on each data
set. The row *all* is the geometric mean of the five. Coverage and width are means over the 95%
intervals.

On the held-out data sets:

| Shift | Base model | Log loss | Against | Error | Against | Coverage | Width |
|---|---|---|---|---|---|---|---|
| uniform | logistic | 1.00 (1.02) | SMS | 0.98 (1.12) | EMQ | 94.2% | 0.21 |
| uniform | forest | 0.82 (0.86) | BCTS | 1.02 (1.15) | isotonic + EM | 96.4% | 0.19 |
| uniform | naive Bayes | 0.96 (1.03) | SMS | 0.93 (1.09) | SMS + EM | 99.0% | 0.23 |
| uniform | boosting | 1.19 (1.36) | temperature | 0.97 (1.17) | calibrated EMQ | 97.5% | 0.25 |
| uniform | network | 0.85 (0.88) | isotonic | 0.97 (1.17) | isotonic + EM | 96.7% | 0.25 |
| uniform | all | 0.96 (1.02) |  | 0.97 (1.14) |  | 96.8% | 0.23 |
| sparse | logistic | 1.00 (1.03) | SMS | 0.96 (1.16) | KDEy | 93.9% | 0.14 |
| sparse | forest | 0.81 (0.87) | BCTS | 0.88 (1.16) | SMS + EM | 96.8% | 0.13 |
| sparse | naive Bayes | 0.96 (1.04) | SMS | 0.90 (1.06) | SMS + EM | 97.4% | 0.17 |
| sparse | boosting | 1.21 (1.37) | temperature | 0.86 (1.12) | calibrated EMQ | 97.8% | 0.21 |
| sparse | network | 0.88 (0.93) | isotonic | 0.87 (1.12) | SMS + EM | 98.4% | 0.21 |
| sparse | all | 0.96 (1.03) |  | 0.89 (1.12) |  | 96.8% | 0.17 |

On the development data sets:

| Shift | Base model | Log loss | Against | Error | Against | Coverage | Width |
|---|---|---|---|---|---|---|---|
| uniform | logistic | 0.94 (0.96) | SMS | 1.00 (1.07) | EMQ | 95.2% | 0.19 |
| uniform | forest | 0.94 (0.99) | isotonic | 1.07 (1.17) | isotonic + EM | 96.2% | 0.19 |
| uniform | naive Bayes | 0.98 (1.04) | SMS | 0.91 (1.03) | isotonic + EM | 95.8% | 0.26 |
| uniform | boosting | 0.99 (1.02) | SMS | 0.89 (1.05) | isotonic + EM | 95.3% | 0.21 |
| uniform | network | 1.00 (1.03) | SMS by fold | 1.03 (1.17) | isotonic + EM | 97.1% | 0.23 |
| uniform | all | 0.97 (1.01) |  | 0.98 (1.10) |  | 95.9% | 0.22 |
| sparse | logistic | 0.92 (0.94) | SMS | 0.99 (1.16) | SMS + EM | 95.5% | 0.14 |
| sparse | forest | 0.93 (1.00) | temperature | 0.91 (1.10) | KDEy | 98.2% | 0.15 |
| sparse | naive Bayes | 0.96 (1.04) | SMS by fold | 0.80 (1.12) | BCTS + EM | 95.2% | 0.23 |
| sparse | boosting | 1.01 (1.05) | SMS | 0.86 (1.05) | SMS + EM | 98.4% | 0.17 |
| sparse | network | 0.97 (1.01) | SMS by fold | 0.96 (1.28) | SMS + EM | 95.3% | 0.18 |
| sparse | all | 0.96 (1.01) |  | 0.90 (1.14) |  | 96.5% | 0.18 |

A single ratio of errors has a standard error of 0.02 to 0.13, so read most rows as ties.

- **Under uniform shifts we are about level** with recalibration followed by EM. With a forest, isotonic
  calibration and EM has the lower error. What this estimator adds there is an interval and a check.
- **Under sparse shifts** our error is about a tenth lower.
- **The held-out log loss is unsteady.** On `monk-2` and `nursery` some methods' losses are nearly 0, so
  their ratios are extreme, in both directions. Without those two the row *all* is 0.98 under either shift.
- **Someone who could pick the best peer for each data set** in hindsight would beat us on both measures.
- **Where classes overlap** the intervals are wide: over 0.5 on `abalone` and `saheart`.

The coverage is a mean, and for one data set, model and shift it ranges from 67% to 100%, on 12 samples.
Part of any shortfall is the benchmark's own: it draws the test samples from a finite pool of rows, whose
sampling error no interval counts.

## Simulated surveys

`python benchmarks/surveys.py` fits the default model to Gaussian classes in five dimensions, whose means
are 2, 3 or 5 standard deviations apart, with a new training set for each run. Unless a table says
otherwise there are 300 training rows a class, and the three distances are pooled.

**An absent class.** Its mean estimate among 1,000 new rows, in 60 runs, with that of plain EM on a
logistic regression in brackets:

| Training rows a class | Means 2 apart | 3 apart | 5 apart |
|---|---|---|---|
| 30 | 2.37% (1.94%) | 0.80% (0.02%) | 0.01% (0.00%) |
| 300 | 0.42% (0.44%) | 0.11% (0.04%) | 0.01% (0.00%) |

Plain EM comes closer to 0 in most cells, though it gives no interval. Ours reads "not detected" in 95% of
the runs or more, in each cell.

**False alarms.** When only the prevalence changes, [the mixture check](prevalence.md#the-mixture-check)
should warn once in a hundred times.

| Classes | Prevalence of the last | Runs | 50 new rows | 1,000 | 20,000 |
|---|---|---|---|---|---|
| 2 | 0.0% | 60 | 0% | 0% | 2% |
| 2 | 0.1% | 60 | 0% | 0% | 2% |
| 2 | 5.0% | 60 | 0% | 2% | 0% |
| 2 | 50.0% | 60 | 0% | 2% | 0% |
| 3 | 0.1% | 30 | 0% | 0% | 0% |

That is 4 warnings in 810 surveys, or 0.5%. The intervals held the truth in 96% of them.

**Power.** When something else changes too, at a prevalence of 5%, it warns this often. Each of these
changes raises the estimate, and its interval often misses.

| Change | 50 new rows | 200 | 2,000 |
|---|---|---|---|
| Every row drifts half a standard deviation towards the rare class | 28% | 73% | 100% |
| Noise doubles the variance | 8% | 50% | 92% |
| A quarter of the rows are of a new class, midway between the two | 8% | 43% | 73% |

**Few training rows**, with 500 new rows at a random prevalence:

| Training rows a class | The interval holds | Its width |
|---|---|---|
| 10 | 99% | 0.60 |
| 30 | 98% | 0.22 |

**Weights.** One of three classes has a true share of 10%, in surveys of 1,000 rows with noisy weights.

| Its share of the sampled rows | Mean estimate | The interval holds | False alarms |
|---|---|---|---|
| 2% | 9.9% | 97% | 0% |
| 50% | 10.1% | 100% | 0% |

**A detection limit.** The true share is 5%, and the 3,000 readings of one column are cut off some of the
way from one class's mean to the other's.

| Of the way | Mean estimate | The interval holds | Taking the limit for the reading |
|---|---|---|---|
| A quarter | 5.1% | 93% | 8.1% |
| Half | 5.1% | 95% | 67.9% |

## A real assay

`python benchmarks/serology.py FILE` reads 30 antibody levels of 1,163 sera in three classes, from
the repository SternDan/Mpox_Multiplex_Assay on GitHub; the script describes the table. The data is
not shipped.

| Trained on | Applied to | Mixture warning | Intervals |
|---|---|---|---|
| The reference panels | The survey | 10 of 10 seeds | Miss all three shares, as the warning says they may |
| Half of the survey | The other half, thinned to a new prevalence | 0 of 100 resamples | Hold the truth 97% of the time, and are 0.26 wide |
