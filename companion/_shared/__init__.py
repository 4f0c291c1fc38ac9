"""Helpers that every layer may use: array types and checks, files, and the environment."""

__version__ = "0.4.0"
