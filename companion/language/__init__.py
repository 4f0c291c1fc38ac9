"""A language model as the black box.

`study` puts the `questions` about some `texts` to a `model`, and returns its `answers`.
"""

from companion.language.answers import Answers, Plain, stored_answers
from companion.language.study import collect
from companion.language.texts import read_texts

__all__ = ["Answers", "Plain", "collect", "read_texts", "stored_answers"]
