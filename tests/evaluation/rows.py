"""Examples and predictions, written briefly."""

from intent_model.schema import Example, Prediction, RankedIntent


def labelled(*intents, text="some text", slots=(), out_of_scope=False, row=1):
    return Example(text, intents, tuple(slots), out_of_scope, "test.csv", row)


def guess(intent, confidence=0.9, *, intents=None, rejected=False, scope_score=None, slots=()):
    return Prediction(
        text="some text",
        intent=intent,
        confidence=confidence,
        ranking=[RankedIntent(intent, confidence)],
        intents=[intent] if intents is None else list(intents),
        out_of_scope=rejected,
        scope_score=confidence if scope_score is None else scope_score,
        slots=list(slots),
    )
