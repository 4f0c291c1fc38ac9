"""Train families of classifiers over a grid of prevalences. Needs torch."""
