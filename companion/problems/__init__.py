"""Check a student's answers to the problems of the three lectures.

Each problem asks for a function of a given name. `check` calls it first on a few plain cases,
where it recognises the usual mistakes by the wrong values that they give. Then it calls it on
seeded random cases, whose answers come from a reference.
"""

from companion.problems._check import Result, check, judge

__all__ = ["Result", "check", "judge"]
