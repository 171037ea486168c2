"""What is fitted around a trained encoder: the lexical signal, the confidences and the verdict."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import torch
from torch import Tensor

from intent_model.calibration.confidence import fit_confidence
from intent_model.calibration.verdict import fit_verdict
from intent_model.data.splitting import assign_folds
from intent_model.model.auto import IntentConfig, IntentModel
from intent_model.model.heads import cosine_scores
from intent_model.model.lexical import LexicalSignal
from intent_model.runtime.batching import group_by_length, pad
from intent_model.runtime.decisions import probabilities
from intent_model.runtime.torch_backend import TorchBackend
from intent_model.schema import Example
from intent_model.text.chatter import UNRELATED
from intent_model.text.refusals import find_refusals
from intent_model.training.encoder import earlier_config
from intent_model.training.finishing.corrections import fit_corrections, without_conflicts
from intent_model.training.finishing.head_fit import fit_head
from intent_model.training.finishing.lexical_fit import Spellings, fit_lexical
from intent_model.training.finishing.prototypes import prototypes_of, start_at_prototypes
from intent_model.training.plan.made_up_rows import MADE_UP
from intent_model.training.plan.planning import Plan
from intent_model.training.plan.tokenizing import label_indices, label_matrix
from intent_model.training.processes import SharedPredictor

# With fewer unseen rows, the verdict also draws on a rehearsal.
FEW_ROWS, REHEARSAL_FOLDS = 50, 4
FITTED_FIELDS = (
    "temperature", "logit_shift", "lexical_weight", "intent_threshold", "scope_threshold", "unrelated_threshold",
    "min_confidence",
)  # fmt: skip
# Of many training rows, only those that their spelling supports least are checked and corrected.
ALWAYS_CHECKED, CHECKED_SHARE = 1000, 0.2


class Finisher:
    """While it trains, the model is bare: it has no lexical signal, and no calibration."""

    def __init__(self, model: IntentModel, plan: Plan, *, bf16: bool) -> None:
        self.backend, self.config, self.plan = TorchBackend(model, bf16=bf16), model.config, plan
        # Of the rows that the prototypes started from, in the untouched encoder.
        self.first_vectors: Tensor | None = None
        self._vectors: dict[str, np.ndarray] = {}

    def predictor(self) -> SharedPredictor:
        """For the model as it is now."""
        return SharedPredictor(self.config.to_dict(), self.plan.reader, self.backend)

    def start_at_prototypes(self) -> None:
        rows, model = self.plan.prototype_rows, self.backend.model
        self.first_vectors = self._untouched_vectors(rows)
        with self.plan.reader.cutting_at(self.plan.recipe.max_length):
            start_at_prototypes(rows, self.first_vectors, model, self.predictor())
        self._prototypes = model.head.weight.detach().cpu().clone()

    def fit_head(self, taught: Sequence[Example]) -> None:
        """For an encoder that is still untouched."""
        labels = label_indices(taught, self.config.label2id)
        weights = fit_head(self._untouched_vectors(taught), labels, self._prototypes, self.config)
        self.backend.model.head.weight.data.copy_(weights)

    def lexical_signal(self, taught: Sequence[Example]) -> LexicalSignal | None:
        if not self.plan.recipe.lexical_signal:
            return None
        labels = label_indices(taught, self.config.label2id)
        return fit_lexical(self._spellings, self._token_ids(taught), labels, self.config.num_labels)

    def calibrate(self, unseen: Sequence[Example], lexical: LexicalSignal | None) -> dict[str, Any]:
        """The config's fitted values, from the bare model's scores for rows that it has not trained on."""
        config, bare = IntentConfig.from_dict(self.config.to_dict()), self.predictor()
        judged = [row for row in unseen if not row.out_of_scope]
        judged = judged if bare.multi_intent else [row for row in judged if row.intents[0] in config.label2id]
        truth = label_matrix(judged, config.label2id).toarray() > 0
        rows = [*judged, *self.plan.traffic, *(Example(text, ()) for text in UNRELATED)]
        scores = bare.run_model([row.text for row in rows])
        logits, scope, count = scores.logits, scores.scope, len(judged)
        spelled = self._lexical_logits(lexical, self._token_ids(rows)) if lexical else None
        fitted = fit_confidence(
            bare.config, logits[:count], truth, None if spelled is None else spelled[:count].numpy()
        )
        config.update(fitted)
        if spelled is not None:
            logits, scope = _blended(torch.from_numpy(logits) / config.head_scale, spelled, config)

        # The logs show how real wording scores.
        truth = np.concatenate([truth, label_matrix(self.plan.traffic, config.label2id).toarray() > 0])
        logits, scope, unrelated = logits[: (count := len(truth))], scope[:count], scope[count:]
        if self.plan.traffic and len(judged) < FEW_ROWS:
            # A model grows sure of its own guesses. It errs about as often as it differs from the untouched encoder.
            fitted["temperature"] = config.temperature = fit_confidence(bare.config, logits, truth)["temperature"]
        if count < FEW_ROWS and self.first_vectors is not None and not bare.multi_intent:
            for part_logits, part_scope, part_truth in self._rehearse(self.first_vectors, config):
                logits, scope = np.concatenate([logits, part_logits]), np.concatenate([scope, part_scope])
                truth = np.concatenate([truth, part_truth])
        if len(truth) < FEW_ROWS and (earlier := self._earlier_calibration()):
            return earlier
        right = truth[np.arange(len(truth)), logits.argmax(-1)]
        confidences = probabilities(logits / config.temperature + config.logit_shift, bare.multi_intent).max(-1)
        density = config.crowding, self.plan.rows_an_intent
        return fitted | fit_verdict(
            scope[right], confidences[right], unrelated, *density, with_slots=bool(config.slots)
        )

    def correct(self, taught: Sequence[Example], lexical: LexicalSignal, fitted: dict[str, Any]) -> None:
        """Make the signal answer the training rows as they were labelled."""
        config, taught = (
            IntentConfig.from_dict(self.config.to_dict() | fitted),
            [r for r in taught if r.source != MADE_UP],
        )
        token_ids, labels = self._token_ids(taught), label_indices(taught, config.label2id)
        spelled = self._lexical_logits(lexical, token_ids)
        chances = spelled.softmax(-1).numpy()
        own = np.where(labels < 0, 1 - chances.max(-1), chances[np.arange(len(labels)), labels.clip(0)])
        count = max(ALWAYS_CHECKED, round(CHECKED_SHARE * len(taught)))
        if rows := sorted(without_conflicts(token_ids, labels), key=own.__getitem__)[:count]:
            cosines = self._cosines([taught[row] for row in rows])
            checked = [token_ids[row] for row in rows]
            lexical.corrections = fit_corrections(checked, labels[rows], cosines, spelled[rows], config)

    def dress(self, taught: Sequence[Example], lexical: LexicalSignal | None, fitted: dict[str, Any]) -> None:
        self.config.update(fitted | {"taught_refusals": {}})
        self.backend.model.set_lexical_signal(lexical)
        self.config.taught_refusals = self._taught_refusals(taught)

    def undress(self) -> None:
        self.config.update({name: getattr(IntentConfig, name) for name in (*FITTED_FIELDS, "taught_refusals")})
        self.backend.model.set_lexical_signal(None)

    def _untouched_vectors(self, rows: Sequence[Example]) -> Tensor:
        new = list(dict.fromkeys(row.text for row in rows if row.text not in self._vectors))
        with self.plan.reader.cutting_at(self.plan.recipe.max_length):
            self._vectors.update(zip(new, self.predictor().embed(new, "Reading the rows"), strict=True))
        return torch.from_numpy(np.stack([self._vectors[row.text] for row in rows]))

    def _cosines(self, rows: Sequence[Example]) -> Tensor:
        if self.plan.recipe.quality == "fast":
            return self._untouched_vectors(rows) @ self.backend.model.head.weight.detach().cpu().T
        return torch.from_numpy(self.predictor().run_model([row.text for row in rows]).logits) / self.config.head_scale

    def _earlier_calibration(self) -> dict[str, Any]:
        """Training on with few new rows leaves little to fit on, and changes the scores little."""
        earlier, config = earlier_config(str(self.plan.recipe.model_name_or_path)), self.config
        if (
            self.first_vectors is None
            or not earlier
            or earlier.format_version < 2
            or bool(earlier.lexical_shape) != self.plan.recipe.lexical_signal
        ):
            return {}
        is_alike = (earlier.head, earlier.head_scale, earlier.task) == (config.head, config.head_scale, config.task)
        known = self.plan.division.known_before.among(self.plan.prototype_rows)
        return {name: getattr(earlier, name) for name in FITTED_FIELDS} if is_alike and known.mean() > 0.5 else {}

    def _rehearse(self, vectors: Tensor, config: IntentConfig) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Logits, scope scores and truth from cross-validation on the untouched encoder, which few rows barely move."""
        rows = self.plan.prototype_rows
        folds = np.array(assign_folds(rows, REHEARSAL_FOLDS, seed=0))
        folds[[row.source == MADE_UP or row.is_description for row in rows]] = -1
        folds[self.plan.division.known_before.among(rows)] = -1
        members = label_matrix(rows, config.label2id).toarray() > 0
        for fold in range(REHEARSAL_FOLDS):
            known = folds != fold
            asked = ~known & members[:, members[known].any(0)].any(1)
            if not asked.any():
                continue
            prototypes = prototypes_of(vectors[torch.from_numpy(known)], members[known])
            cosines = vectors[torch.from_numpy(asked)] @ prototypes.T
            lexical = self.lexical_signal(list(compress(rows, known)))
            token_ids = self._token_ids(list(compress(rows, asked)))
            spelled = self._lexical_logits(lexical, token_ids) if lexical else None
            yield *_blended(cosines, spelled, config), members[asked]

    def _taught_refusals(self, taught: Sequence[Example]) -> dict[str, list[str]]:
        """For each kind of refusal, the intents that cover a thing and its refusal alike."""
        refusing = [row for row in taught if row.intents and row.source != MADE_UP and find_refusals(row.text)]
        intents: dict[str, set[str]] = defaultdict(set)
        for row, kinds in self.predictor().score([row.text for row in refusing]).unheeded_refusals.items():
            for kind in kinds:
                intents[kind].update(refusing[row].intents)
        return {kind: sorted(names) for kind, names in sorted(intents.items())}

    def _lexical_logits(self, lexical: LexicalSignal, token_ids: Sequence[Sequence[int]]) -> Tensor:
        logits = torch.empty(len(token_ids), self.config.num_labels)
        for rows in group_by_length(list(map(len, token_ids)), 4096, 4096):
            logits[rows] = lexical(*map(torch.from_numpy, pad([token_ids[row] for row in rows])))[0]
        return logits

    def _token_ids(self, rows: Sequence[Example]) -> list[list[int]]:
        return self.plan.reader.ids([row.text for row in rows])

    @cached_property
    def _spellings(self) -> Spellings:
        return Spellings(self.plan.reader.tokenizer)


def _blended(cosines: Tensor, lexical_logits: Tensor | None, config: IntentConfig) -> tuple[np.ndarray, np.ndarray]:
    logits, scope = cosine_scores(cosines, lexical_logits, config)
    return logits.numpy(), scope.numpy()
