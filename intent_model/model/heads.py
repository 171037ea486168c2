"""From the encoder's output to intent logits and a scope score."""

from torch import Tensor, nn
from torch.nn import functional

from .configuration_intent import MULTI_INTENT, IntentConfig
from .lexical import blend

# Without a lexical signal. Nearness to a prototype spots unrelated text, even with two intents; a little of the top
# probability spots text that falls between intents.
PROBABILITY_SHARE_OF_SCOPE = 1 / 6


def sentence_vectors(hidden: Tensor, mask: Tensor) -> Tensor:
    """The mean of the real tokens, at unit length: (rows, tokens, width) -> (rows, width)."""
    return functional.normalize((hidden * mask.unsqueeze(-1).to(hidden.dtype)).sum(1), dim=-1)


def cosine_scores(cosines: Tensor, lexical_logits: Tensor | None, config: IntentConfig) -> tuple[Tensor, Tensor]:
    """The logits and the scope score."""
    if lexical_logits is not None:
        logits, support = blend(cosines, lexical_logits, config)
        return logits, support.amax(-1)
    logits, nearness = config.head_scale * cosines, cosines.amax(-1).clamp(0, 1)
    return logits, nearness + PROBABILITY_SHARE_OF_SCOPE * (logits.softmax(-1).amax(-1) - nearness)


class CosineHead(nn.Linear):
    """One prototype an intent; a logit is the scaled cosine between it and the sentence."""

    def __init__(self, config: IntentConfig, width: int) -> None:
        super().__init__(width, config.num_labels, bias=False)
        self.config = config

    def score(self, hidden: Tensor, mask: Tensor, pooled: Tensor) -> tuple[Tensor, Tensor]:
        return cosine_scores(self.cosines(hidden, mask), None, self.config)

    def cosines(self, hidden: Tensor, mask: Tensor) -> Tensor:
        return sentence_vectors(hidden, mask) @ functional.normalize(self.weight, dim=-1).T


class TokenCosineHead(nn.Linear):
    """For several intents: each is scored by the token nearest to its prototype, so one cannot dilute another."""

    def __init__(self, config: IntentConfig, width: int) -> None:
        super().__init__(width, config.num_labels)
        self.scale = config.head_scale

    def score(self, hidden: Tensor, mask: Tensor, pooled: Tensor) -> tuple[Tensor, Tensor]:
        cosines = functional.normalize(hidden, dim=-1) @ functional.normalize(self.weight, dim=-1).T
        logits = self.scale * cosines.masked_fill(mask.unsqueeze(-1) == 0, -1.0).amax(1) + self.bias
        return logits, logits.amax(-1).sigmoid()


class ClassicHead(nn.Linear):
    """Dropout and a linear layer on the pooler's output."""

    def __init__(self, config: IntentConfig, width: int) -> None:
        super().__init__(width, config.num_labels)
        self.dropout = nn.Dropout(config.classifier_dropout)
        self.independent = config.task == MULTI_INTENT

    def score(self, hidden: Tensor, mask: Tensor, pooled: Tensor) -> tuple[Tensor, Tensor]:
        logits = self(self.dropout(pooled))
        return logits, (logits.sigmoid() if self.independent else logits.softmax(-1)).amax(-1)


def build_head(config: IntentConfig, width: int) -> CosineHead | TokenCosineHead | ClassicHead:
    if config.head == "classic":
        return ClassicHead(config, width)
    return (TokenCosineHead if config.task == MULTI_INTENT else CosineHead)(config, width)
