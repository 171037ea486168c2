"""The data that a command's options name."""

import sys
from argparse import Namespace
from pathlib import Path

from intent_model.data.loading import load_corpus
from intent_model.data.splitting import rows_digest
from intent_model.errors import InputError
from intent_model.runtime.model_folder import read_config, read_recipe
from intent_model.schema import Corpus, Example


def named_corpus(options: Namespace, model: Path | None = None) -> Corpus:
    """Labels are read as they were when `model` was trained, unless the options say otherwise."""
    recipe = read_recipe(model) if model else {}
    corpus = load_corpus(
        options.data,
        text_column=options.text_column,
        label_column=options.label_column,
        intent_separator=options.intent_separator or recipe.get("intent_separator"),
        out_of_scope_label=options.out_of_scope_label or recipe.get("out_of_scope_label"),
    )
    for note in corpus.notes if model else ():
        print(note, file=sys.stderr)
    return corpus


def named_examples(options: Namespace, model: Path) -> list[Example]:
    corpus = named_corpus(options, model)
    present = [split for split in options.split_order if getattr(corpus, split)]
    split = options.split or present[0]
    if split not in present:
        raise InputError(f"{options.data} has no {split} split; it has {' and '.join(present)}.")
    if len(present) > 1:
        print(f"Using the {split} split of {options.data}.", file=sys.stderr)
    examples = getattr(corpus, split)
    same_name = split == "train" and Path(options.data).name == read_recipe(model).get("data")
    if same_name or rows_digest(examples) == read_config(model).get("training_digest"):
        print(
            "The model was trained on these rows, or on data of this name. Rows that it has learned flatter it; "
            f"`intent-model cross-validate --data {options.data}` gives honest figures.",
            file=sys.stderr,
        )
    return examples
