"""Fit a classifier, and turn its probabilities into a call for each row."""
