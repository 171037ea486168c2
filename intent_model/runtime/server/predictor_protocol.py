"""All that the server needs of a model."""

from typing import Protocol

from intent_model.schema import Prediction


class Predictor(Protocol):
    @property
    def version(self) -> str: ...

    @property
    def multi_intent(self) -> bool: ...

    @property
    def scope_threshold(self) -> float: ...

    def __call__(self, texts: list[str], /, top_k: int | None = 5) -> list[Prediction]: ...
