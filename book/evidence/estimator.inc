## The estimator

### How often the range holds

`python benchmarks/sampling_error.py` measures [the default range](estimator.md#the-range) of `assess`
on Gaussian classes, for which the models are right. Half of the training sets have their means on the
axes, and half have them at random in four dimensions. *Noise* counts further columns that say nothing.
The wrong models face classes of unequal spread. Each set is judged on 600 new rows.

- *Each* is the share of true probabilities that lie in their range.
- *All* is the share of rows whose true probabilities all do, to within 0.005. A flagged row is a miss.
  For a right model its standard error over the sets is under one point.
- *Skewed* is the same where one class is 99% of the population.
- *Width* is the range's mean width, and *error* the mean distance of a probability from the truth.
- *Grid* gives *all* and *flagged* for the grid's bins, which allow for no error.

| Model | Classes | Rows a class | Noise | Sets | Each | All | Skewed | Flagged | Width | Error | Grid |
|---|---|---|---|---|---|---|---|---|---|---|---|
| Default | 2 | 50 | 0 | 100 | 97.1% | 98.2% | 98.3% | 0.0% | 0.36 | 0.04 | 44%, 0% |
| Default | 2 | 1,000 | 0 | 60 | 96.6% | 98.9% | 99.2% | 0.0% | 0.04 | 0.01 | 85%, 0% |
| Default | 3 | 50 | 0 | 40 | 98.7% | 98.5% | 98.9% | 0.0% | 0.40 | 0.04 | 38%, 6% |
| Default | 3 | 1,000 | 0 | 20 | 97.9% | 99.0% | 99.1% | 0.0% | 0.06 | 0.01 | 88%, 0% |
| Default | 5 | 200 | 0 | 12 | 99.2% | 98.7% | 99.5% | 0.0% | 0.14 | 0.02 | 58%, 5% |
| Default | 10 | 50 | 0 | 6 | 99.9% | 99.9% | 99.1% | 0.0% | 0.43 | 0.03 | 3%, 71% |
| Default | 10 | 1,000 | 0 | 4 | 99.9% | 99.8% | 99.3% | 0.0% | 0.07 | 0.01 | 83%, 2% |
| Default | 2 | 50 | 15 | 100 | 96.3% | 98.0% | 98.1% | 0.0% | 0.65 | 0.08 | 27%, 0% |
| Default | 2 | 1,000 | 100 | 20 | 96.8% | 98.0% | 98.9% | 0.0% | 0.29 | 0.05 | 45%, 0% |
| Default | 3 | 100 | 30 | 30 | 98.7% | 99.0% | 98.2% | 0.0% | 0.67 | 0.09 | 15%, 14% |
| Default | 10 | 200 | 50 | 2 | 100.0% | 100.0% | 99.8% | 0.0% | 0.60 | 0.04 | 1%, 74% |
| Default | 2 | 50 | 100 | 60 | 97.6% | 98.9% | 98.8% | 0.0% | 0.99 | 0.22 | 6%, 0% |
| Default | 2 | 1,000 | 2,000 | 2 | 98.2% | 99.3% | 98.9% | 0.0% | 0.99 | 0.22 | 3%, 0% |
| Default | 3 | 100 | 300 | 8 | 99.6% | 99.7% | 99.7% | 0.0% | 1.00 | 0.23 | 1%, 6% |
| Default | 10 | 50 | 500 | 2 | 99.9% | 99.4% | 99.3% | 0.0% | 1.00 | 0.12 | 0%, 1% |
| Discriminant | 3 | 100 | 0 | 20 | 99.0% | 98.7% | 99.5% | 0.0% | 0.20 | 0.02 | 58%, 4% |
| Discriminant | 3 | 100 | 30 | 20 | 99.2% | 99.4% | 98.8% | 0.0% | 0.72 | 0.08 | 16%, 11% |
| Refit | 3 | 100 | 0 | 10 | 88.1% | 98.4% | 97.3% | 0.0% | 0.24 | 0.04 | 17%, 15% |
| Logits | 3 | 100 | 0 | 40 | 97.4% | 96.9% | 98.7% | 0.0% | 0.13 | 0.02 | 75%, 0% |
| Scores | 3 | 100 | 0 | 40 | 98.9% | 98.4% | 99.4% | 0.0% | 0.15 | 0.02 | 65%, 5% |
| Default, wrong | 3 | 1,000 | 0 | 10 | 8.3% | 9.2% | 21.4% | 56.4% | 0.09 | 0.12 | 13%, 37% |
| Refit, wrong | 3 | 1,000 | 0 | 2 | 22.4% | 22.2% | 48.4% | 21.9% | 0.15 | 0.12 | 12%, 33% |

The range is cautious, and more so with many classes. The four cases with as many noise columns as
rows hold because their range is nearly 0 to 1. A refit's range misses more than it should by *each*,
though seldom by more than 0.005. For a wrong model the range means nothing, and many rows are flagged.
The widening for noise and for far tails was chosen on other draws of such Gaussian classes, and
real data have no true probabilities to try it on.

### Recalibrating a trained model

`python benchmarks/frozen.py` compares the estimator with scikit-learn 1.9's `CalibratedClassifierCV`
on the same frozen model and rows, over nine development data sets. The table gives our held-out log
loss over theirs, as a geometric mean; below 1 ours is better. *Best* takes the best method on each data
set, and against that our worst single case is 1.03.

| Frozen model | Sigmoid | Isotonic | Temperature | Best |
|---|---|---|---|---|
| Logistic regression | 0.872 | 0.554 | 0.986 | 0.992 |
| Random forest | 0.917 | 0.657 | 0.884 | 0.945 |
| Naive Bayes | 0.853 | 0.787 | 0.729 | 0.916 |
| Support vector machine | 0.980 | 0.614 | 0.967 | 0.990 |
| All | 0.904 | 0.647 | 0.886 | 0.960 |

### The coupling

The paper's Eq. 22 is a coupling too. `python benchmarks/peers_coupling.py` puts it in the place of
Wu, Lin and Weng's, with all else equal, on development data sets of three classes or more. The table
gives the log loss with Eq. 22 over the estimator's own, as a geometric mean.

| Logistic | Forest | Naive Bayes | Boosting | Network | All |
|---|---|---|---|---|---|
| 0.996 | 1.025 | 1.024 | 1.076 | 1.011 | 1.026 |

The two are close, except with boosting. The estimator keeps the coupling whose mean loss is lower.
