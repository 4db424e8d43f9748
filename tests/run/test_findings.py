"""What a run concludes and advises, from evidence that is altered one flaw at a time."""

from copy import deepcopy

import pytest

from pixelproof.findings import conclusion, next_steps
from pixelproof.run.findings import find
from pixelproof.run.serialisation import evidence_from_json


def score(value, low, high):
    flat = {"images": 1000, "groups": 1000, "errors": round(1000 * (1 - value))}
    return flat | {"balanced_accuracy": value, "balanced_accuracy_interval": [low, high]}


def difference(value, low, high):
    return {"difference": value, "interval": [low, high]}


def curve(gain):
    points = [{"groups": n, "images": n, "score": score(0.97, 0.95, 0.99)} for n in (50, 100)]
    return {"learning_curve": [points[0], points[1] | {"gain": gain}]}


@pytest.fixture
def flawless(run):
    evidence, perfect = deepcopy(run.evidence), score(1.0, 0.99, 1.0)
    evidence["models"]["pixels"] |= {"validation": perfect, "test": perfect}
    return evidence | {"random_split": perfect, "looks": None}


def findings(evidence):
    return find(evidence_from_json(evidence))


def first_step(evidence):
    advice = next_steps(findings(evidence))[0].advice
    return f"{advice.action}. {advice.reason}"


def test_a_flawless_run_still_has_three_next_steps(flawless):
    actions = [each.advice.action for each in next_steps(findings(flawless))]
    assert len(set(actions)) == 3
    assert actions[0] == "Try it on another day's images"


SUSPECT = {"path": "x", "label": "a", "suggested": "b", "part": "train"}
BLUR = {"condition": "blur", "score": score(0.8, 0.7, 0.9), "change": difference(-0.2, -1, -0.1)}
FLAWS = {
    "related to 7 training images": {"leaks": [[f"a{n}", "b"] for n in range(7)]},
    "Fix 2 pictures": {"conflicts": [["a", "b"]] * 2},
    "Check 2 suspect labels.": {"suspects": [SUSPECT | {"probability": p} for p in (0.99, 0.5)]},
    "raised the score by 7.0 points": curve(difference(0.07, 0.02, 0.12)),
    "scores 80.0%": {"clues": [{"clue": "image size", "chance": 0.5, "score": score(0.8, 0.7, 1)}]},
    "Guard against blur. It worsened the score by 20.0 points": {"stress": [BLUR]},
}


@pytest.mark.parametrize("expected", FLAWS)
def test_the_first_step_follows_the_evidence(flawless, expected):
    assert expected in first_step(flawless | FLAWS[expected])


@pytest.mark.parametrize(
    ("gain", "expected"),
    [
        pytest.param(difference(0.002, -0.005, 0.009), "would add little", id="flat"),
        pytest.param(difference(0.002, -0.2, 0.2), "cannot tell", id="noisy"),
        pytest.param(None, "cannot tell", id="no half"),
    ],
)
def test_no_gain_is_claimed_only_from_a_curve_that_can_tell(flawless, gain, expected):
    (found,) = (each for each in findings(flawless | curve(gain)) if each.key == "more images")
    assert expected in found.statement


def test_one_class_can_need_images_where_the_mean_is_flat(flawless):
    flawless["per_class"][1]["doubling_gain"] = difference(0.2, 0.05, 0.35)
    flawless["per_class"][1]["validation"]["recall_interval"] = [0.6, 0.9]
    step = first_step(flawless | curve(difference(0.002, -0.005, 0.009)))
    assert step.startswith("Collect more images of 'b'.")
    assert "raised the recall of 'b' by 20.0 points" in step


def test_two_classes_that_are_taken_for_each_other_may_be_merged(flawless):
    flawless["per_class"][0]["taken_for"] = {"c": 12}
    assert "Merge" not in first_step(flawless)
    flawless["per_class"][2]["taken_for"] = {"a": 9}
    assert first_step(flawless).startswith("Merge 'a' and 'c'")


def test_one_mistake_each_way_between_small_classes_is_no_reason_to_merge(flawless):
    for number, other in ((0, "c"), (2, "a")):
        flawless["per_class"][number]["taken_for"] = {other: 1}
        flawless["per_class"][number]["validation"]["images"] = 4
    assert "confused pair" not in [each.key for each in findings(flawless)]


def test_the_conclusion_and_the_advice_name_the_same_weakest_class(flawless):
    flawless["per_class"][0]["test"]["found"] = 1
    flawless["per_class"][2]["validation"]["found"] = 16
    assert "The weakest class is 'c'" in conclusion(findings(flawless))
    assert first_step(flawless).startswith("Look at the mistakes on 'c'")


def test_a_model_that_does_not_beat_dummy_is_warned_of_before_all_else(flawless):
    lead = flawless["models"]["dummy"]["chosen_ahead_by"]
    lead["test"] = difference(0.1, -0.1, 0.3)
    assert first_step(flawless).startswith("Do not rely on this model yet")

    lead["test"] = difference(lead["validation"]["difference"], -0.1, 1)  # merely a small test
    assert not first_step(flawless).startswith("Do not rely on this model yet")


def test_an_unlucky_test_part_does_not_contradict_a_nested_headline(flawless):
    flawless["models"]["pixels"]["test"] = score(0.44, 0.24, 0.66)
    flawless["models"]["dummy"]["chosen_ahead_by"]["test"] = difference(0.1, -0.2, 0.4)
    flawless["models"]["dummy"]["chosen_ahead_by"]["nested"] = difference(0.4, 0.25, 0.55)
    text = conclusion(findings(flawless | {"nested": score(0.73, 0.6, 0.84)}))
    assert "pixels, beats the baseline of always giving the same answer (33.3%)." in text
    assert "the one to quote" not in text


def statements(evidence):
    return {each.key: each.statement for each in findings(evidence)}


def test_the_verdict_starts_with_the_result(flawless):
    flawless["models"]["pixels"]["test"] = score(0.968, 0.89, 0.991) | {"groups": 570}
    assert conclusion(findings(flawless | {"nested": None})).startswith(
        "Balanced accuracy: 96.8% (95% interval 89.0 to 99.1%). The model got 32 of 1,000 test "
        "images wrong. The interval counts them as 570 independent groups."
    )


@pytest.mark.parametrize(
    ("kind", "images", "lead", "reason"),
    [
        ("head", 1000, -0.02, "chosen by log loss"),
        ("baseline", 1000, -0.02, "only a baseline"),
        ("network", 200, 0.01, "On the same images, it was no better"),
        ("network", 200, -0.02, "chosen by log loss"),
    ],
)
def test_a_chosen_model_that_is_not_the_best_in_validation_is_explained(
    flawless, kind, images, lead, reason
):
    models = flawless["models"]
    models["rival"] = deepcopy(models["dummy"]) | {"kind": kind}
    models["rival"]["validation"] = score(0.97, 0.9, 0.99) | {"images": images}
    models["rival"]["chosen_ahead_by"]["validation"] = difference(lead, -0.1, 0.1)
    assert "choice" not in statements(flawless)

    models["pixels"]["validation"] = score(0.95, 0.9, 0.99)
    said = statements(flawless)["choice"]
    assert "rival scored better than the chosen model (97.0% against 95.0%)" in said
    assert reason in said


def test_the_batch_that_costs_most_is_named_with_an_example(flawless):
    factors = [
        {"factor": "the day of capture", "values": 2, "score": score(0.99, 0.9, 1)},
        {"factor": "the column 'site'", "values": 3, "example": "A", "score": score(0.7, 0.6, 1)},
    ]
    assert statements(flawless | {"factors": factors})["coarse factors"] == (
        "The images fall into 3 batches by the column 'site', such as 'A'. Tested on a batch that "
        "it has not seen, the model scores 70.0%."
    )
