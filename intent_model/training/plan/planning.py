"""From a corpus and a recipe to a plan: everything that training needs, worked out once."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from random import Random
from statistics import median
from typing import Any

import numpy as np
from datasets import Dataset
from torch import Tensor

from intent_model.data.checks.findings import require_trainable
from intent_model.data.splitting import sample_per_intent
from intent_model.schema import Corpus, EntityRule, Example
from intent_model.text.readability import readable_scripts
from intent_model.text.tokenizing import TokenReader
from intent_model.training.encoder import earlier_training, fitted_tokenizer, open_encoder, token_embeddings
from intent_model.training.plan.entities import listed_rules
from intent_model.training.plan.holding_out import Division, divide, in_scope, rows_in_use
from intent_model.training.plan.labels import model_settings
from intent_model.training.plan.logs import guess_logs
from intent_model.training.plan.made_up_rows import (
    MADE_UP,
    bare_values,
    courteous_rows,
    name_examples,
    rows_with_no_intent,
    slot_frames,
)
from intent_model.training.plan.schedule import join_step, row_order, vary_rows
from intent_model.training.plan.tokenizing import flat_column, report_inexact_slots, tokenize
from intent_model.training.processes import process_count
from intent_model.training.recipe.defaults import batch_rows, choose_encoder, resolve_for
from intent_model.training.recipe.fields import READING_FIELDS, Recipe

ROWS_A_PROTOTYPE = 24
MOST_JUDGED = 10_000
GUESSES_A_LABEL = 6
# The lexical signal learns from at most so many rows, and so many rows times intents.
MOST_TAUGHT, MOST_TAUGHT_SCORES = 50_000, 8_000_000
# Fields that a resumed run may change. What they do to the rows and the batches is compared by its outcome.
_FREE_TO_CHANGE = (
    *READING_FIELDS, "data", "unlabelled", "keep_", "save_", "log_", "logging_", "eval_", "report_to", "disable_tqdm",
    "enable_jit", "use_cpu", "per_device_", "gradient_accumulation", "gradient_checkpointing", "num_train_epochs",
    "activation_checkpointing", "ddp_", "project",
)  # fmt: skip


@dataclass(frozen=True, slots=True)
class Teacher:
    """What a student gets: rows that are only trained on, new targets for all rows, and its first weights."""

    extra_rows: Sequence[Example]
    relabel: Callable[[list[Example], Dataset], Dataset]
    weights: Mapping[str, Tensor]
    crowding: float | None


@dataclass(frozen=True, slots=True)
class Plan:
    # With nothing left open, and no data in it.
    recipe: Recipe
    model_settings: dict[str, Any]
    tokenizer: Any
    reader: TokenReader
    # For each added emoji, the tokens of its name.
    new_tokens: dict[int, list[int]]
    train_set: Dataset
    # Its row numbers, (steps, batch).
    order: np.ndarray
    validation_set: Dataset
    # Here `unseen` are the rows of `validation_set`, and `early` is empty.
    division: Division
    train_rows: int
    rows_an_intent: float
    prototype_rows: list[Example]
    # What the lexical signal learns from: before the held-out rows join, and at the end.
    taught_early: list[Example]
    taught: list[Example]
    guessed_rows: int
    # Messages of the logs that are not trained on, labelled by the untouched encoder.
    traffic: list[Example]
    test: list[Example]
    entity_rules: list[EntityRule]
    # A Rasa bot's out-of-scope intents, with their examples.
    out_of_scope_intents: dict[str, list[str]]

    @property
    def fingerprint(self) -> dict[str, str]:
        """Equal for two plans only if a checkpoint of one fits the other."""
        digest = hashlib.sha256(json.dumps(self.model_settings, sort_keys=True).encode())
        for array in (flat_column(self.train_set, "input_ids"), flat_column(self.train_set, "labels"), self.order):
            digest.update(array.tobytes())
        settings = self.recipe.shareable().items()
        shaping = {name: str(value) for name, value in settings if not name.startswith(_FREE_TO_CHANGE)}
        return shaping | {"the rows or their order": digest.hexdigest()}


def make_plan(corpus: Corpus, given: Recipe, teacher: Teacher | None = None) -> Plan:
    require_trainable(corpus)
    corpus, extra_rows = rows_in_use(corpus, given.use_out_of_scope), teacher.extra_rows if teacher else ()
    encoder = given.model_name_or_path or choose_encoder(corpus, given.quality)
    config, tokenizer = open_encoder(encoder)
    workload = len(corpus.train) + len(extra_rows)
    recipe = resolve_for(given, corpus, workload, encoder, config, tokenizer.model_max_length)
    seed = recipe.trainer.get("data_seed", recipe.trainer.get("seed", 42))

    settings = model_settings(corpus, recipe) | {"max_tokens": tokenizer.model_max_length}
    settings["scripts"] = readable_scripts(tokenizer.get_vocab(), [example.text for example in corpus.train])
    # A teacher must read the same tokens, so a student's tokenizer stays as it is.
    tokenizer, reader, new_tokens = fitted_tokenizer(tokenizer, None if teacher else corpus.train, recipe, settings)

    division = divide(corpus, seed, recipe, earlier_training(encoder))
    early, late = division.early, division.unseen if division.joins else []
    names, blanks, values = _implied_rows(early, corpus.multi_intent, recipe, reader, seed)
    guesses = guess_logs(corpus.unlabelled, early, late, recipe, settings["scripts"], seed)
    # Guesses must not drown the rows that a person labelled.
    repeats = (early + names) * (len(guesses.early) // (GUESSES_A_LABEL * len(early + names)))
    if guesses.early:
        workload += (len(guesses.early) + len(repeats)) // 2  # a second pass over guesses gains nothing
        recipe = resolve_for(given, corpus, workload, encoder, config, tokenizer.model_max_length)
    rows = [*guesses.early, *early, *names, *repeats, *blanks, *values, *extra_rows, *late]
    if not settings["slots"]:
        rows = [replace(example, slots=()) if example.slots else example for example in rows]
    courteous = bool(recipe.chatter_rate) and not corpus.multi_intent  # there a greeting may be one more intent
    rules = listed_rules(corpus, [name for name, _ in settings["slots"] or ()])
    batch = batch_rows(recipe, workload, process_count())
    order = row_order(len(rows) - len(late), len(late), recipe.trainer.get("max_steps", 0), batch, seed)
    after_join = order[join_step(len(order)) :]
    after_join[after_join < len(guesses.late)] += len(rows)
    varied, order = vary_rows(
        rows + guesses.late, len(rows) - len(late), order, recipe, seed, courteous=courteous, rules=rules
    )
    with reader.cutting_at(recipe.max_length):
        report_inexact_slots(corpus.train, reader, settings)
        train_set = tokenize(varied, reader, settings)
    judged = Random(0).sample(division.unseen, min(len(division.unseen), MOST_JUDGED))
    judged.sort(key=lambda example: len(example.text))  # so that a batch's texts are of like length

    made_up = [*names, *values, *(courteous_rows(early, seed) if courteous else ())]
    made_up += slot_frames(early, seed) if recipe.train_slots and recipe.slot_swap_rate else []
    intents = len(settings["id2label"])
    taught = _bounded(early, intents, seed) + _marked(made_up)
    return Plan(
        recipe=recipe,
        model_settings=settings | ({"crowding": teacher.crowding} if teacher else {}),
        tokenizer=tokenizer,
        reader=reader,
        new_tokens=new_tokens,
        train_set=teacher.relabel(varied, train_set) if teacher else train_set,
        order=order,
        validation_set=tokenize(judged, reader, settings),
        division=replace(division, early=[], unseen=judged),
        train_rows=len(early) + len(late),
        rows_an_intent=median(Counter(intent for example in corpus.train for intent in example.intents).values()),
        prototype_rows=sample_per_intent(in_scope(early), ROWS_A_PROTOTYPE, seed)
        + names
        + _marked(values[::4])
        + sample_per_intent(in_scope(guesses.early), ROWS_A_PROTOTYPE // 2, seed),
        taught_early=taught + _bounded(guesses.early, intents, seed),
        taught=taught + _bounded(guesses.late, intents, seed) + late,
        guessed_rows=len(guesses.early),
        traffic=guesses.kept_back,
        test=corpus.test,
        entity_rules=rules,
        out_of_scope_intents=corpus.bot.out_of_scope if recipe.use_out_of_scope else {},
    )


def _implied_rows(
    rows: list[Example], multi_intent: bool, recipe: Recipe, reader: TokenReader, seed: int
) -> tuple[list[Example], list[Example], list[Example]]:
    """The intents' names, rows with no intent, and bare slot values."""
    intents = sorted({intent for example in rows for intent in example.intents})
    embeddings = cache(lambda: token_embeddings(str(recipe.model_name_or_path)))
    return (
        name_examples(intents) if recipe.learn_intent_names else [],
        rows_with_no_intent(rows, reader.tokenizer, seed) if multi_intent else [],
        bare_values(rows, reader.tokenizer, embeddings) if recipe.train_slots and recipe.slot_swap_rate else [],
    )


def _marked(made_up: Sequence[Example]) -> list[Example]:
    return [replace(row, source=MADE_UP) for row in made_up]


def _bounded(examples: list[Example], intents: int, seed: int) -> list[Example]:
    most = min(MOST_TAUGHT, MOST_TAUGHT_SCORES // intents)
    return examples if len(examples) <= most else sample_per_intent(examples, max(most // intents, 5), seed)
