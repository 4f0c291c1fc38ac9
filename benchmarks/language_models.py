"""Remake the language models' answers that ship with the package. An interrupted run resumes.

    python benchmarks/language_models.py [MODEL ...]

It needs transformers, downloads 1.6 GB of weights, and takes about 25 minutes on one core.

Each model is asked about CLINC's queries: 48 validation queries in three wordings and 160 test
queries in the best one, with 16 questions each; and 72 test queries in all three wordings, with the
prevalence stated (five values) or shown by six examples (three values).
"""

import argparse

import torch

from companion.language import collect, read_texts
from companion.language.answers import MODELS, stored_path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=MODELS, help=f"among: {', '.join(MODELS)}")
    models = parser.parse_args().models
    if unknown := set(models) - set(MODELS):
        parser.error(f"{unknown.pop()} is not stored; give it to the chapter's notebook instead")
    torch.set_num_threads(1)
    for model in models:
        answers = collect(model, read_texts(), "cpu")
        answers.record.update(command=f"python benchmarks/language_models.py {model}", threads=1)
        answers.save(stored_path(model))
        print(answers.record, flush=True)


if __name__ == "__main__":
    main()
