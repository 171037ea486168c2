"""Texts in, predictions out, for a saved model or an export."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from itertools import accumulate, islice, pairwise, repeat
from pathlib import Path
from typing import Any, Protocol, overload

import numpy as np
from tokenizers import Tokenizer

from intent_model.entities.builtin import reference_time
from intent_model.errors import InputError
from intent_model.model.files import ONNX_FILE, TOKENIZER_FILE, WEIGHTS_FILE
from intent_model.runtime.batching import group_by_length, pad
from intent_model.runtime.decisions import DecisionRules, Scores, checked_minimums, decide
from intent_model.runtime.spans import decode_slots
from intent_model.schema import EntityRule, Prediction, Slot
from intent_model.storage.lookups import Lookups
from intent_model.storage.model_folder import is_export, locate_model, read_config
from intent_model.text.readability import is_readable
from intent_model.text.refusals import find_refusals
from intent_model.text.tokenizing import TokenReader
from intent_model.text.words import find_words

# Texts are sorted by length within a chunk, which also bounds memory.
CHUNK_TEXTS, CHUNK_CHARACTERS = 8192, 1_000_000
# Answers wait for a repeat of their text until their rankings hold this many entries.
_MOST_REMEMBERED = 100_000
# A negation that adds less than this to the scope score is not what the model understood.
_HEEDED_GAIN = 0.1
# The cosine from which a text is like one of a bot's out-of-scope examples.
LIKE_AN_EXAMPLE = 0.6

# Calibrated logits (rows, intents), scope scores (rows,) and, with slots, tag logits (rows, tokens, tags).
BatchScores = Sequence[np.ndarray]


class Backend(Protocol):
    # The most tokens in a batch, padding included, and how many tokens' time one more batch costs.
    batch_tokens: int
    batch_overhead: int

    def __call__(
        self, batches: Iterable[tuple[np.ndarray, np.ndarray]], with_vectors: bool = False
    ) -> Iterable[BatchScores]:
        """Score each pair of input ids and attention mask, in order. The unit vectors, if asked for, come last."""


class IntentPredictor:
    """Call it with a text for a `Prediction`, or with a list for a list."""

    def __init__(
        self,
        config: Mapping[str, Any],
        reader: TokenReader,
        backend: Backend,
        weights: Path | None = None,
        lookups: Lookups | None = None,
    ) -> None:
        self.config = config
        self.rules = DecisionRules.from_config(config)
        self.intents = self.rules.intents
        self.multi_intent = self.rules.multi_intent
        self.scope_threshold = self.rules.scope_threshold
        self.slot_kinds = [(name, role) for name, role in config.get("slots") or ()]
        self.lookups, self._finder = lookups or Lookups(), None
        if lookups and (lookups.rules or config.get("entities")):
            from intent_model.entities.finder import EntityFinder

            settings = config.get("entities") or {}
            builtin = [EntityRule(**rule) for rule in settings.get("builtin", ())]
            self._finder = EntityFinder([*lookups.rules, *builtin], settings)
        self._strangers = {name: np.array(rows, np.float32) for name, rows in self.lookups.out_of_scope.items()}
        self.backend = backend
        self._weights = weights
        self.reader = reader
        added = reader.tokenizer.get_added_tokens_decoder()
        self._meaningless_tokens = frozenset(index for index, token in added.items() if token.special)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the whole model, so the process that opens it needs no folder."""
        return vars(self) | {"version": self.version}

    @classmethod
    def from_pretrained(
        cls, name_or_path: str | Path, *, device: str | None = None, min_confidence: Mapping[str, float] | None = None
    ) -> IntentPredictor:
        """Load a model folder, an export or a Hub repository. None of its code is run.

        `min_confidence` maps a risky intent to the confidence below which its answer is unsure.
        """
        folder = locate_model(name_or_path)
        config = read_config(folder)
        saved = dict(config)
        if min_confidence not in (None, {}):
            rules = DecisionRules.from_config(config)
            given = checked_minimums(min_confidence, rules.intents)
            config["min_confidence_by_intent"] = {**rules.min_confidence_by_intent, **given}
        weights = folder / (ONNX_FILE if is_export(folder) else WEIGHTS_FILE)
        for path in (weights, folder / TOKENIZER_FILE):
            if not path.is_file():
                raise InputError(f"{folder} is incomplete: it has no {path.name}.")
        backend: Backend
        if weights.name == ONNX_FILE:
            from intent_model.runtime.onnx_backend import OnnxBackend

            backend = OnnxBackend(weights)
        else:
            from intent_model.runtime.torch_backend import TorchBackend

            backend = TorchBackend.load(folder, device)
        try:
            tokenizer = Tokenizer.from_file(str(folder / TOKENIZER_FILE))
        except Exception as error:  # the library raises nothing narrower
            raise InputError(f"{folder / TOKENIZER_FILE} is damaged: {error}") from error
        lookups = Lookups.load(folder)
        if read_config(folder) != saved:
            raise InputError(f"{folder} was replaced while it was loading. Try again.")
        return cls(config, TokenReader(tokenizer, config["max_tokens"]), backend, weights, lookups)

    @cached_property
    def version(self) -> str:
        """A digest of the weights and the config: it changes whenever the answers can."""
        digest = hashlib.sha256(json.dumps(self.config, sort_keys=True).encode())
        digest.update(repr(self.lookups.rules).encode() if self.lookups.rules else b"")
        if self._weights:
            with self._weights.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()[:12]

    @overload
    def __call__(self, texts: str, top_k: int | None = 5, **when: Any) -> Prediction: ...
    @overload
    def __call__(self, texts: Iterable[str], top_k: int | None = 5, **when: Any) -> list[Prediction]: ...
    def __call__(self, texts: str | Iterable[str], top_k: int | None = 5, **when: Any) -> Prediction | list[Prediction]:
        """`top_k` is the length of the ranking; None ranks every intent. `now` and `timezone` are as in `stream`."""
        predictions = self.stream([texts] if isinstance(texts, str) else texts, top_k, **when)
        return next(predictions) if isinstance(texts, str) else list(predictions)

    def stream(
        self, texts: Iterable[str], top_k: int | None = 5, *, now: Any = None, timezone: str | None = None
    ) -> Iterator[Prediction]:
        """Predictions in the order of the texts, in constant memory. A repeated text is answered once.

        Dates such as "tomorrow" count from `now`: a `datetime`, its ISO form, or a list with one for each text.
        """
        if top_k is not None and top_k < 1:
            raise InputError(f"top_k must be at least 1, not {top_k}.")
        is_listed = isinstance(now, list | tuple)
        moments = (
            (reference_time(each, timezone) for each in now) if is_listed else repeat(reference_time(now, timezone))
        )
        answered: dict[str, Prediction] = {}
        for chunk in _chunks(texts):
            ranked = len(answered) * (top_k or len(self.intents))
            if ranked > _MOST_REMEMBERED or sum(map(len, answered)) > 2 * CHUNK_CHARACTERS:
                answered.clear()
            if new := [text for text in dict.fromkeys(chunk) if text not in answered]:
                predictions = decide(new, self.score(new), self.rules, top_k)
                predictions = self._with_out_of_scope_intents(predictions) if self._strangers else predictions
                answered.update(zip(new, predictions, strict=True))
            predictions = [answered[text] for text in chunk]
            if len(times := list(islice(moments, len(chunk)))) < len(chunk):
                raise InputError("now must be one time, or a list with one for each text.")
            yield from map(self._with_entities, predictions, times, strict=True) if self._finder else predictions

    def _with_entities(self, prediction: Prediction, now: datetime | None) -> Prediction:
        finder: Any = self._finder
        slots, cut_short = finder.find(self.reader.head(prediction.text), prediction.intents, prediction.slots, now)
        return replace(prediction, slots=slots, truncated=prediction.truncated or cut_short)

    def _with_out_of_scope_intents(self, predictions: list[Prediction]) -> list[Prediction]:
        rows = [row for row, prediction in enumerate(predictions) if prediction.reason in ("unrelated", "unsure")]
        for row, vector in zip(rows, self.embed([predictions[row].text for row in rows]), strict=True):
            likeness, name = max(((examples @ vector).max(), name) for name, examples in self._strangers.items())
            if likeness >= LIKE_AN_EXAMPLE:
                predictions[row] = replace(predictions[row], out_of_scope_intent=name)
        return predictions

    def embed(self, texts: str | Iterable[str], title: str | None = None) -> np.ndarray:
        """A unit vector for a text, or a row of them for a list. With a `title`, long work shows a progress bar."""
        if isinstance(texts, str):
            return self.embed([texts])[0]
        parts = [
            np.empty((0, self.config["encoder_config"].get("hidden_size") or self.config["encoder_config"]["dim"]))
        ]
        for chunk in with_progress(texts, title) if title else _chunks(texts):
            groups, batches = self._batches(self.reader.ids(chunk))
            vectors = [output[-1] for output in self.backend(batches, with_vectors=True)]
            parts.append(np.concatenate(vectors)[np.argsort(np.concatenate(groups))])
        return np.concatenate(parts, dtype=np.float32)

    def answer_and_embed(self, texts: Sequence[str]) -> tuple[list[Prediction], np.ndarray]:
        """For one chunk: the intents and verdicts, and the vectors, from a single pass of the model."""
        order = np.argsort([-len(ids) for ids in self.reader.ids(texts)], kind="stable")
        texts, back = [texts[row] for row in order.tolist()], np.argsort(order)
        *_, batches = self._batches(self.reader.ids(texts))  # sorted as they are, the texts keep their order
        outputs = list(self.backend(batches, with_vectors=True))
        predictions = decide(texts, self.score(texts, [output[:-1] for output in outputs]), self.rules, 2)
        return [predictions[row] for row in back], np.concatenate([output[-1] for output in outputs])[back]

    def score(self, texts: Sequence[str], outputs: Sequence[BatchScores] | None = None) -> Scores:
        """All that `decide` needs. `outputs` are the model's for these texts in their order, if it has run already."""
        scores = self.run_model(texts) if outputs is None else self._run_chunk(texts, outputs)
        if self.config.get("taught_refusals") is None:
            return scores
        return replace(scores, unheeded_refusals=self._unheeded_refusals(texts, scores))

    def run_model(self, texts: Sequence[str]) -> Scores:
        parts = [self._run_chunk(chunk) for chunk in _chunks(texts)] or [self._run_chunk([])]
        return parts[0] if len(parts) == 1 else Scores.joined(parts)

    def _batches(self, token_ids: list[list[int]]) -> tuple[list[list[int]], Iterator[tuple[np.ndarray, np.ndarray]]]:
        groups = group_by_length(list(map(len, token_ids)), self.backend.batch_tokens, self.backend.batch_overhead)
        return groups, (pad([token_ids[row] for row in rows]) for rows in groups)

    def _run_chunk(self, texts: Sequence[str], outputs: Sequence[BatchScores] | None = None) -> Scores:
        encodings = self.reader.encode(texts, offsets=bool(self.slot_kinds))  # they cost time, and only slots need them
        token_ids = [encoding.ids for encoding in encodings]
        if outputs is None:
            groups, batches = self._batches(token_ids)
        else:
            ends = pairwise(accumulate((len(output[0]) for output in outputs), initial=0))
            groups = [list(range(*bounds)) for bounds in ends]

        logits = np.empty((len(texts), len(self.intents)), np.float32)
        scope = np.empty(len(texts), np.float32)
        slots: list[list[Slot]] = [[] for _ in texts]
        synonyms, edges = self.config.get("synonyms") or {}, self.config.get("slot_edges")
        for rows, (batch_logits, batch_scope, *tags) in zip(groups, outputs or self.backend(batches), strict=True):
            logits[rows], scope[rows] = batch_logits, batch_scope
            if tags:
                for row, row_logits in zip(rows, tags[0], strict=True):
                    words = find_words(texts[row], encodings[row].offsets, edges)
                    slots[row] = decode_slots(texts[row], words, row_logits, self.slot_kinds, synonyms, edges)
        cut = list(map(self.reader.was_cut, texts, encodings, strict=True))
        unreadable = {
            row for row, text in enumerate(texts) if not self._can_read(self.reader.head(text), token_ids[row])
        }
        return Scores(logits, scope, slots, cut, unreadable)

    def _can_read(self, text: str, token_ids: list[int]) -> bool:
        if (scripts := self.config.get("scripts")) is None:
            return bool(text.strip())
        return not self._meaningless_tokens.issuperset(token_ids) and is_readable(text, scripts)

    def _unheeded_refusals(self, texts: Sequence[str], scores: Scores) -> dict[int, list[str]]:
        """Score each refused thing as a request. If that gets the same answer as surely, the negation went unheard."""
        found = [(row, refusal) for row, text in enumerate(texts) for refusal in find_refusals(text)]
        if not found:
            return {}
        rows = [row for row, _ in found]
        affirmed = self.run_model([refusal.affirmed for _, refusal in found])
        same = (self.rules.answers(affirmed.logits) == self.rules.answers(scores.logits[rows])).all(-1)
        kinds: dict[int, list[str]] = {}
        for index in np.flatnonzero(same & (affirmed.scope + _HEEDED_GAIN > scores.scope[rows])):
            kinds.setdefault(rows[index], []).append(found[index][1].kind)
        return kinds


def with_progress(texts: Any, title: str) -> Iterator[list[str]]:
    """A list in chunks, with a bar if they take long."""
    from tqdm import tqdm

    with tqdm(desc=title, total=len(texts), unit=" texts", delay=2, smoothing=0) as bar:
        for chunk in _chunks(texts, CHUNK_TEXTS // 4):
            yield chunk
            bar.update(len(chunk))


def _chunks(texts: Iterable[str], most: int | None = None) -> Iterator[list[str]]:
    if isinstance(texts, str | bytes | Mapping) or hasattr(texts, "columns") or not isinstance(texts, Iterable):
        raise InputError(
            f'Give a list of texts, not a {type(texts).__name__}. Of a table, give one column: frame["text"].'
        )
    chunk, size = [], 0
    for text in texts:
        if not isinstance(text, str):
            raise InputError(f"Each text must be a string, not {type(text).__name__} ({text!r:.40}).")
        chunk.append(text)
        size += len(text)
        if len(chunk) == (most or CHUNK_TEXTS) or size >= CHUNK_CHARACTERS:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk
