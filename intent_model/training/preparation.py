"""From a corpus and a recipe to a job: everything that training needs, worked out once."""

import copy
import hashlib
import json
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from intent_model.data.checks import require_trainable
from intent_model.data.language import needs_multilingual
from intent_model.data.splitting import sample_per_intent
from intent_model.errors import InputError
from intent_model.model.modeling_intent import token_limit
from intent_model.schema import Corpus, Example
from intent_model.training.defaults import ENGLISH_ENCODERS, MULTILINGUAL_ENCODERS, Workload, resolve
from intent_model.training.encoder import cutting_tokenizer, open_encoder
from intent_model.training.encoding import EncodedRows, encode_rows, inexact_slots
from intent_model.training.holding_out import FEWEST_ROWS_LEFT, divide
from intent_model.training.labels import model_settings
from intent_model.training.made_up_rows import name_examples, rows_with_no_intent
from intent_model.training.processes import process_count, say
from intent_model.training.recipe import DATA_FIELDS, Recipe
from intent_model.training.schedule import row_order, vary_rows

ROWS_A_PROTOTYPE = 24


@dataclass(slots=True)
class Job:
    recipe: Recipe
    model_settings: dict[str, Any]
    tokenizer: Any
    train_rows: int
    rows: EncodedRows
    order: np.ndarray
    prototype_rows: list[Example]
    # These three are as in `Division`.
    unseen: list[Example]
    unseen_rows_join: bool
    repeated_texts: set[str]
    test: list[Example]

    @property
    def fingerprint(self) -> str:
        """Equal for two jobs only if a checkpoint of one fits the other."""
        digest = hashlib.sha256(json.dumps(self.model_settings, sort_keys=True).encode())
        digest.update(repr((self.recipe.frozen_layers, self.recipe.trainer["learning_rate"])).encode())
        for array in (self.rows.token_ids, self.order):
            digest.update(array.tobytes())
        return digest.hexdigest()


def prepare(
    corpus: Corpus,
    given: Recipe,
    extra_rows: Sequence[Example] = (),
    relabel: Callable[[list[Example], EncodedRows], None] | None = None,
) -> Job:
    """`extra_rows` are trained on and nothing else. `relabel` may change the encoded targets, as a teacher does."""
    require_trainable(corpus)
    if not given.use_out_of_scope:
        corpus = without_out_of_scope(corpus)
    recipe, tokenizer = _resolve(corpus, given, len(corpus.train) + len(extra_rows))
    seed = recipe.trainer.get("seed", 42)
    settings = model_settings(corpus, recipe) | {"max_tokens": tokenizer.model_max_length}
    cutter = cutting_tokenizer(tokenizer, recipe.max_length)
    if settings["slots"]:
        _report_inexact_slots(corpus.train, cutter, settings)

    division = divide(corpus, seed)
    early, late = division.early, division.unseen if division.held_out else []
    if division.held_out:
        _report_rare_intents(corpus.train)
    trained = sorted({intent for example in early for intent in example.intents})
    names = name_examples(trained) if recipe.learn_intent_names else []
    blanks = rows_with_no_intent(early, cutter, seed) if corpus.multi_intent else []
    rows = [*early, *names, *blanks, *extra_rows, *late]
    if not settings["slots"]:
        rows = [replace(example, slots=()) if example.slots else example for example in rows]

    trainer = recipe.trainer
    batch = trainer["per_device_train_batch_size"] * trainer.get("gradient_accumulation_steps", 1) * process_count()
    early_rows = len(rows) - len(late)
    order = row_order(early_rows, len(late), trainer["max_steps"], batch, seed)
    swap_rate = recipe.slot_swap_rate if settings["slots"] else 0
    varied, order = vary_rows(rows, early_rows, order, recipe.typo_rate, swap_rate, seed)
    encoded = encode_rows(varied, cutter, settings)
    if relabel:
        relabel(varied, encoded)
    return Job(
        recipe=recipe,
        model_settings=settings,
        tokenizer=tokenizer,
        train_rows=len(corpus.train),
        rows=encoded,
        order=order,
        prototype_rows=sample_per_intent(_in_scope(early), ROWS_A_PROTOTYPE, seed) + names,
        unseen=division.unseen,
        unseen_rows_join=bool(late),
        repeated_texts=division.repeated_texts,
        test=corpus.test,
    )


def without_out_of_scope(corpus: Corpus) -> Corpus:
    """The test split keeps its out-of-scope rows."""
    return replace(corpus, train=_in_scope(corpus.train), validation=_in_scope(corpus.validation))


def choose_encoder(corpus: Corpus, quality: str = "standard") -> str:
    if not needs_multilingual([example.text for example in corpus.train]):
        return ENGLISH_ENCODERS[quality]
    encoder = MULTILINGUAL_ENCODERS[quality]
    say(f"The default English encoder cannot read this text, so the multilingual {encoder} is used.")
    return encoder


def _resolve(corpus: Corpus, given: Recipe, rows: int) -> tuple[Recipe, Any]:
    recipe = copy.copy(given)
    for name in DATA_FIELDS:  # the job is sent to the other processes, which need no data frames
        if hasattr(getattr(recipe, name), "__len__") and not isinstance(getattr(recipe, name), str):
            setattr(recipe, name, None)
    recipe.model_name_or_path = recipe.model_name_or_path or choose_encoder(corpus, recipe.quality)
    config, tokenizer = open_encoder(recipe.model_name_or_path)
    recipe.max_length = min(recipe.max_length, tokenizer.model_max_length, token_limit(config))
    layers = recipe.encoder_layers or config.num_hidden_layers
    if max(layers, recipe.frozen_layers or 0) > config.num_hidden_layers:
        raise InputError(f"encoder_layers and frozen_layers cannot pass the encoder's {config.num_hidden_layers}.")
    has_slots = any(example.slots for example in corpus.train)
    if recipe.train_slots and not has_slots:
        raise InputError("train_slots is true, but no training row has a slot.")
    with_slots = has_slots and recipe.train_slots is not False
    work = Workload(rows, corpus.multi_intent, with_slots, config.hidden_size, layers, process_count())
    return resolve(recipe, work), tokenizer


def _in_scope(examples: list[Example]) -> list[Example]:
    return [example for example in examples if not example.out_of_scope]


def _report_rare_intents(train: Sequence[Example]) -> None:
    counts = Counter(intent for example in train for intent in example.intents)
    if rare := sorted(intent for intent, count in counts.items() if count <= FEWEST_ROWS_LEFT):
        more = f" and {len(rare) - 10} more" if len(rare) > 10 else ""
        say(f"Trained on, but too rare to validate: {', '.join(rare[:10])}{more}.")


def _report_inexact_slots(train: Sequence[Example], tokenizer: Tokenizer, settings: dict[str, Any]) -> None:
    if inexact := list(inexact_slots(train, tokenizer, settings)):
        say(
            f"{len(inexact)} slot spans cut a word, overlap another span or lie past max_length. "
            "Each is learned as the whole free words that it touches, if any:"
        )
        for example, slot in islice(inexact, 10):
            say(f"  {example.place}: {slot.value!r} ({slot.name})")
