"""What the spelling of a text says about its intent. It is a function of token ids, and holds numbers only."""

import torch
from torch import Tensor, nn

from .configuration_intent import IntentConfig

# The scope score's parts: nearness to the prototype, the lexical logit, and the lexical probability.
SCOPE_SHARES = (0.62, 0.18, 0.2)
# A lexical logit of this size is full support, as a cosine of 1 is.
LEXICAL_SCALE = 12.0


class LexicalSignal(nn.Module):
    """Logistic regression on the character n-grams inside each token, summed ahead of time into a row a token."""

    token_rows: Tensor
    token_masses: Tensor
    table: Tensor
    corrections: Tensor

    def __init__(self, shape: list[int], intents: int) -> None:
        super().__init__()
        tokens, rows, buckets = shape
        # Row 0 is zero. So is the last token's mass: it stands for any that are added later.
        self.register_buffer("token_rows", torch.zeros(tokens, dtype=torch.int32))
        self.register_buffer("token_masses", torch.zeros(tokens))
        self.register_buffer("table", torch.zeros(rows, intents))
        # Added to the cosines, for each hashed pair of neighbouring tokens. Bucket 0 is zero.
        self.register_buffer("corrections", torch.zeros(buckets, intents))

    @property
    def shape(self) -> list[int]:
        return [len(self.token_rows), len(self.table), len(self.corrections)]

    def forward(self, input_ids: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """The lexical logits and the corrections, both (rows, intents)."""
        mask, last = mask.long(), self.token_rows.shape[0] - 1
        tokens = torch.where(mask == 0, last, input_ids.clamp(max=last))
        norms = (self.token_masses[tokens].sum(1, keepdim=True) + 1e-6).sqrt()
        logits = self.table[self.token_rows[tokens]].sum(1) / norms
        buckets = pair_buckets(input_ids[:, :-1], input_ids[:, 1:], self.corrections.shape[0])
        return logits, self.corrections[buckets * mask[:, :-1] * mask[:, 1:]].sum(1)


def pair_buckets(first: Tensor, second: Tensor, buckets: int) -> Tensor:
    return (first * 1_000_003 + second * 7_919 + first * second) % (buckets - 1) + 1


def blend(cosines: Tensor, lexical_logits: Tensor, config: IntentConfig) -> tuple[Tensor, Tensor]:
    """The logits, and each intent's support, of which the scope score is the highest."""
    logits = config.head_scale * cosines + config.lexical_weight * lexical_logits
    parts = cosines, (lexical_logits / LEXICAL_SCALE).clamp(0, 1), lexical_logits.softmax(-1)
    near, spelled, likely = (share * part for share, part in zip(SCOPE_SHARES, parts, strict=True))
    return logits, (near + spelled + likely).clamp(0, 1)
