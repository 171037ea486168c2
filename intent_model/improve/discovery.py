"""What people ask that no intent covers."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from intent_model.data.loading import name_of
from intent_model.data.texts import distinct_messages, stream_texts
from intent_model.errors import InputError
from intent_model.improve.describing import describe_groups
from intent_model.improve.grouping import group_messages
from intent_model.improve.messages import Messages, read_with
from intent_model.runtime.predictor import IntentPredictor
from intent_model.schema import Corpus, Example
from intent_model.storage.model_folder import locate_model, read_recipe
from intent_model.storage.results import rows_to
from intent_model.text.duplicates import duplicate_key

TYPICAL = 3
_SUMMARY = ("group", "suggested_name", "size", "key_phrases", "nearest_intent")


def discover(
    model: str | Path | None = None,
    input: Any = None,
    *,
    groups: int | None = None,
    model_name_or_path: str | None = None,
    output: str | Path | None = None,
    overwrite: bool = False,
    **reading: Any,
) -> list[dict[str, Any]]:
    """The groups, the largest first, each with its `texts`. With no model, every message counts as uncovered."""
    if input is None:
        raise InputError("Give the messages as input, such as discover(input='logs.csv').")
    if model is not None and model_name_or_path:
        raise InputError("model_name_or_path is the encoder for when there is no model. Give one of the two.")
    if groups is not None and groups < 1:
        raise InputError(f"groups must be at least 1, not {groups}.")
    with rows_to(output, [input], overwrite=overwrite, is_ours=_is_untouched) as write:
        folder = None if model is None else locate_model(model)
        texts = list(stream_texts(input, **reading, trained_with=read_recipe(folder) if folder else None))
        if not (counts := distinct_messages(texts)):
            raise InputError(f"{name_of(input)}: no messages.")
        if folder:
            messages = read_with(predictor := IntentPredictor.from_pretrained(folder), counts)
            found = _groups(messages, [p.out_of_scope for p in messages.predictions], predictor.intents, groups)
        else:
            messages = _read_without_a_model(counts, model_name_or_path)
            found = _groups(messages, [True] * len(messages.texts), (), groups)
        write(_rows(found, texts))
    return found


def format_groups(groups: Sequence[Mapping[str, Any]]) -> str:
    parts = []
    for group in groups:
        near = f", nearest to {group['nearest_intent']}" if group["nearest_intent"] else ""
        lines = [f"{group['group']}. {group['suggested_name']}: {group['size']:,} messages{near}"]
        lines += [f"Key phrases: {', '.join(group['key_phrases'])}"]
        parts.append("\n   ".join(lines + [f'"{" ".join(text.split())[:150]}"' for text in group["typical"]]))
    return "\n\n".join(parts) or "No group of uncovered messages was found."


def _read_without_a_model(counts: Mapping[str, int], encoder: str | None) -> Messages:
    from intent_model.training.encoder import untouched_encoder
    from intent_model.training.recipe.defaults import choose_encoder

    texts = [text for text in counts if any(map(str.isalpha, text))]
    encoder = encoder or choose_encoder(Corpus([Example(text, ()) for text in texts or counts]))
    vectors = untouched_encoder(encoder).embed(texts, "Reading the logs")
    return Messages(texts, np.array([counts[text] for text in texts], int), vectors, [])


def _groups(
    messages: Messages, uncovered: Sequence[bool], intents: Sequence[str], groups: int | None
) -> list[dict[str, Any]]:
    labels = group_messages(messages.vectors, np.array(uncovered, bool), messages.counts, groups)
    found: list[dict[str, Any]] = []
    for group in describe_groups(labels, messages.texts, messages.vectors, messages.counts, intents):
        texts = [messages.texts[row] for row in group.rows]
        guesses = Counter(messages.predictions[row].intent for row in group.rows if intents)
        found.append(
            {
                "group": len(found) + 1,
                "suggested_name": group.name,
                "size": int(messages.counts[group.rows].sum()),
                "key_phrases": group.key_phrases,
                "nearest_intent": max(guesses, key=guesses.__getitem__, default=None),
                "typical": texts[:TYPICAL],
                "texts": texts,
            }
        )
    return found


def _rows(groups: Sequence[Mapping[str, Any]], texts: Sequence[str]) -> Iterator[dict[str, Any]]:
    """One for each row of the input: group by group with the typical ones first, and then the rest."""
    ordered = [(text, group) for group in groups for text in group["texts"]]
    places = {duplicate_key(text): place for place, (text, _) in enumerate(ordered)}
    found = [places.get(duplicate_key(text), len(ordered)) for text in texts]
    for row in np.argsort(found, kind="stable").tolist():
        group = ordered[found[row]][1] if found[row] < len(ordered) else {}
        summary = {name: group.get(name) for name in _SUMMARY}
        yield {"text": texts[row], "intent": None, **summary, "typical": texts[row] in group.get("typical", ())}


def _is_untouched(row: dict[str, Any]) -> bool:
    return row["intent"] is None and row.keys() == {"text", "intent", "typical", *_SUMMARY}
