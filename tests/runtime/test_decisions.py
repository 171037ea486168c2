from dataclasses import replace

import numpy as np
import pytest

from intent_model import InputError
from intent_model.runtime.decisions import DecisionRules, Scores, checked_minimums, decide

RULES = DecisionRules(["pay", "send", "stop"], False, 0.5, 0.4, 0.5, 0.2, {"send": 0.95}, {"wish": ["stop"]})


def verdict(confidences, scope, rules=RULES, **checks):
    scores = Scores(np.log([confidences]), np.array([scope]), [[]], [False], **checks)
    (prediction,) = decide(["text"], scores, rules, top_k=1)
    assert len(prediction.ranking) == 1
    assert prediction.out_of_scope == (prediction.reason is not None)
    return prediction.reason, prediction.alternatives


@pytest.mark.parametrize(
    ("confidences", "scope", "checks", "expected"),
    [
        ([0.9, 0.06, 0.04], 0.5, {}, (None, [])),
        ([0.9, 0.06, 0.04], 0.5, {"unreadable": {0}}, ("unreadable", [])),
        ([0.9, 0.06, 0.04], 0.1, {}, ("unrelated", [])),
        ([0.9, 0.04, 0.06], 0.3, {}, ("unsure", ["pay", "stop"])),
        ([0.4, 0.35, 0.25], 0.5, {}, ("unsure", ["pay", "send", "stop"])),
        ([0.06, 0.9, 0.04], 0.5, {}, ("unsure", ["send", "pay"])),
        ([0.02, 0.97, 0.01], 0.5, {}, (None, [])),
        ([0.9, 0.06, 0.04], 0.5, {"unheeded_refusals": {0: ["wish"]}}, ("unsure", ["pay", "send"])),
        ([0.06, 0.04, 0.9], 0.5, {"unheeded_refusals": {0: ["wish"]}}, (None, [])),
        ([0.06, 0.04, 0.9], 0.5, {"unheeded_refusals": {0: ["order"]}}, ("unsure", ["stop", "pay"])),
    ],
)
def test_the_verdict(confidences, scope, checks, expected):
    assert verdict(confidences, scope, **checks) == expected


def test_a_risky_intent_needs_its_minimum_even_beside_a_surer_one():
    several = replace(RULES, multi_intent=True)
    assert verdict([99, 4, 0.01], 0.9, several)[0] == "unsure"
    assert verdict([99, 0.1, 0.01], 0.9, several)[0] is None


@pytest.mark.parametrize(
    ("given", "message"),
    [({"sendd": 0.9}, 'Did you mean "send"'), ({"send": 95}, "0 to 1"), ({"send": "x"}, "0 to 1"), (0.9, "must map")],
)
def test_a_bad_minimum_is_explained(given, message):
    with pytest.raises(InputError, match=message):
        checked_minimums(given, RULES.intents)
