"""Measure the held-out calls, and set the cut-offs."""
