"""Check a student's answers to the problems of the three lectures.

Each problem asks for a function of a given name. `check` calls it on cases whose answers were
worked by hand, and recognises the usual mistakes by the wrong values that they give.
"""

from companion.problems._check import Result, check, judge

__all__ = ["Result", "check", "judge"]
