import pytest

from intent_model.evaluation.comparison import compare
from tests.evaluation.rows import guess, labelled


@pytest.mark.parametrize(
    ("fixed", "broken", "p_value", "verdict"),
    [(9, 1, 22 / 1024, "better"), (0, 6, 2 / 64, "worse"), (5, 0, 2 / 32, "may be noise"), (0, 0, 1, "same rows")],
)
def test_mcnemar_counts_only_the_rows_that_changed(fixed, broken, p_value, verdict):
    guesses = ["ba"] * fixed + ["ab"] * broken + ["aa", "bc", "ab"]
    examples = [labelled("a", row=row) for row in range(len(guesses) - 1)] + [labelled(out_of_scope=True)]
    before, after = ([guess(pair[side]) for pair in guesses] for side in (0, 1))
    result = compare(examples, before, after, multi_intent=False)
    assert [row["row"] for row in result["fixed"]] == list(range(fixed))
    assert [(row["baseline"], row["predicted"]) for row in result["broken"]] == [(["a"], ["b"])] * broken
    assert result["p_value"] == pytest.approx(p_value)
    assert verdict in result["verdict"]
    rows = fixed + broken + 2
    assert (result["baseline_accuracy"], result["accuracy"]) == ((broken + 1) / rows, (fixed + 1) / rows)


def test_several_intents_must_all_match():
    result = compare([labelled("a", "b")], [guess("a")], [guess("a", intents="ab")], multi_intent=True)
    assert len(result["fixed"]) == 1
