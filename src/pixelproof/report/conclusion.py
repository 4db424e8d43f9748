"""The conclusion: a few plain sentences that claim what the evidence shows, and no more."""

from pixelproof.run.evidence import ClassPart, ClassRecord, Measurements, Tally
from pixelproof.stats.scores import Difference, Score
from pixelproof.stats.wording import counted, listed, percent, points, quoted, span

FEW_GROUPS = 10
NOTABLE_GAP = 0.02


def conclude(evidence: Measurements) -> str:
    sentences = (
        _score,
        _swallowed,
        _baseline,
        _unlike_test,
        _random_split,
        _subfolders,
        _supplied_split,
        _weakest_class,
        _thinly_tested,
        _untested,
        _catch,
        _shortcuts,
        _stress,
        _corrections,
        _looks,
        _limits,
    )
    return " ".join(filter(None, (sentence(evidence) for sentence in sentences)))


def headline(model: str, score: Score, image: str, *, with_groups: bool = True) -> str:
    groups = f" in {counted(score['groups'], 'independent group')}" if with_groups else ""
    return (
        f"{model} scores {percent(score['balanced_accuracy'])} balanced accuracy (95% interval "
        f"{span(score['balanced_accuracy_interval'])}) on {counted(score['images'], image)}"
        f"{groups}, and gets {score['errors']:,} wrong."
    )


def _score(evidence: Measurements) -> str:
    name = evidence["chosen"]
    model = evidence["models"][name]
    score = model["test"] or model["validation"]
    split = evidence["split"]
    independent = split["groups_from"] != "identical files" and not split["swallowed"]
    images = f"{'test' if model['test'] else 'validation'} image"
    sentence = headline(name, score, images, with_groups=independent)
    if model["test"]:
        return sentence
    why = "The test part was not scored" if split["test_images"] else "No test part could be formed"
    return f"{sentence} {why}, and this score is optimistic: it also chose the model."


def _swallowed(evidence: Measurements) -> str | None:
    if not (names := evidence["split"]["swallowed"]):
        return None
    return (
        f"One group of alike images held most of {quoted(names)} and had to be divided, so the "
        "score cannot show what happens on another object, scene or day: collect separate ones."
    )


def _baseline(evidence: Measurements) -> str:
    leads = {
        name: lead["test"] or lead["validation"]
        for name, model in evidence["models"].items()
        if (lead := model["chosen_ahead_by"])
    }
    dummy = evidence["models"]["dummy"]
    chance = percent((dummy["test"] or dummy["validation"])["balanced_accuracy"])
    baseline = f"dummy, which always gives one answer ({chance})"
    sentence = f"It beats {baseline}"
    if leads.pop("dummy")["interval"][0] <= 0:
        lead = dummy["chosen_ahead_by"]
        if lead and lead["validation"]["interval"][0] > 0:
            return f"{sentence}, on validation; the test part alone shows no clear difference."
        return (
            f"There is no clear difference from {baseline}: nothing was shown to beat it, and the "
            "best real model was saved all the same."
        )
    if not leads:
        return f"{sentence}."
    rival = min(leads, key=lambda name: leads[name]["difference"])
    return f"{sentence}; {_against(rival, leads[rival])}."


def _against(rival: str, lead: Difference) -> str:
    low, high = lead["interval"]
    if low > 0:
        return f"it also beats the next best, {rival}, by {points(lead['difference'])}"
    if high < 0:
        return f"{rival}, which was not chosen, did better by {points(lead['difference'])}"
    return f"there is no clear difference from {rival}"


def falls_on_test(evidence: Measurements) -> bool:
    """Whether the test's whole interval lies below that of validation."""
    model = evidence["models"][evidence["chosen"]]
    lowest = model["validation"]["balanced_accuracy_interval"][0]
    return model["test"] is not None and model["test"]["balanced_accuracy_interval"][1] < lowest


def _unlike_test(evidence: Measurements) -> str | None:
    if not falls_on_test(evidence):
        return None
    validation = evidence["models"][evidence["chosen"]]["validation"]["balanced_accuracy"]
    return (
        f"Validation gave {percent(validation)}, too far above the test for chance: the test "
        "images differ from the training images, and the test score is the one to quote."
    )


def _random_split(evidence: Measurements) -> str | None:
    if evidence["split"]["groups_from"] == "identical files":
        return "The split was random, so related images may lie on both sides and raise the score."
    honest = evidence["models"][evidence["chosen"]]["validation"]["balanced_accuracy"]
    claimed = evidence["random_split"]["balanced_accuracy"]
    if claimed - honest <= NOTABLE_GAP:
        return None
    return (
        f"A random split would claim {percent(claimed)} where validation by groups gives "
        f"{percent(honest)}: it tests on relatives of training images, which rewards memory."
    )


def _subfolders(evidence: Measurements) -> str | None:
    if not (score := evidence["subfolder_split"]):
        return None
    return (
        f"With whole subfolders held out, validation gives {percent(score['balanced_accuracy'])}."
    )


def _supplied_split(evidence: Measurements) -> str | None:
    if evidence["split"]["kind"] == "anew":
        return (
            "The supplied split was not kept, because over half of a class's training images were "
            "related to test images: all images were split anew by group."
        )
    if leaks := len(evidence["leaks"]):
        return f"Set aside as related to test images: {counted(leaks, 'training image')}."
    return None


def _weakest_class(evidence: Measurements) -> str | None:
    tested = evidence["models"][evidence["chosen"]]["test"] is not None
    parts = [
        (each, each["test"] if tested else each["validation"]) for each in evidence["per_class"]
    ]
    scored = [(each, part) for each, part in parts if part and part["images"]]
    weakest, part = min(scored, key=lambda pair: pair[1]["found"] / pair[1]["images"])
    if part["found"] == part["images"]:
        return None
    return f"The weakest class is '{weakest['name']}', with {_found(part)} found."


def _thinly_tested(evidence: Measurements) -> str | None:
    def recall(each: ClassRecord) -> float:
        return each["validation"]["found"] / each["validation"]["images"]

    thin = [
        each
        for each in evidence["per_class"]
        if each["test"] and 0 < each["test"]["groups"] < FEW_GROUPS and each["validation"]["images"]
    ]
    if not thin:
        return None
    recalls = [f"{percent(recall(each))} of '{each['name']}'" for each in sorted(thin, key=recall)]
    return (
        f"{counted(len(thin), 'class has', 'classes have')} under ten test groups, too few to "
        f"judge by; cross-validation finds {listed(recalls, most=8)}."
    )


def _untested(evidence: Measurements) -> str | None:
    if not (names := [each["name"] for each in evidence["per_class"] if not each["test_images"]]):
        return None
    if evidence["split"]["kind"] == "supplied":
        return f"The test part has no image of {quoted(names)}: add some to have it scored."
    return (
        f"No test score can show how well {quoted(names)} {'is' if len(names) == 1 else 'are'} "
        "recognised, with too few separate groups of images: collect at least five for each "
        "class, of different objects, scenes or days."
    )


def _catch(evidence: Measurements) -> str | None:
    if not (catch := evidence["catch"]):
        return None
    return (
        f"Flagging '{catch['label']}' from a probability of {catch['threshold']:.3g} "
        f"{catch_outcome(catch['test'] or catch['validation'])}."
    )


def catch_outcome(tally: Tally) -> str:
    return (
        f"misses {tally['missed']} of {tally['missed'] + tally['caught']}, with "
        f"{counted(tally['false_alarms'], 'false alarm')} among "
        f"{counted(tally['false_alarms'] + tally['passed'], 'other image')}"
    )


def _shortcuts(evidence: Measurements) -> str | None:
    if not (found := evidence["shortcuts"]):
        return None
    clues = [f"{each['clue']} ({percent(each['score']['balanced_accuracy'])})" for each in found]
    return (
        f"Possible shortcut: the label can be told far better than chance from {listed(clues)} "
        "alone, so check that this will hold for new images too."
    )


def _stress(evidence: Measurements) -> str | None:
    if not evidence["stress"]:
        return None
    ranked = sorted(evidence["stress"], key=lambda each: each["change"]["difference"])
    harms = [
        f"{each['condition']} ({points(each['change']['difference'])})"
        for each in ranked
        if each["change"]["interval"][1] < 0
    ]
    if not harms:
        return "Changed light, blur, JPEG loss and a small shift made no clear difference."
    return f"The score drops under {listed(harms)}: add training images taken that way."


def _corrections(evidence: Measurements) -> str | None:
    counts = evidence["corrections"]
    if not counts["relabelled"] and not counts["dropped"]:
        return None
    dropped = (
        f" and {counted(counts['test_dropped'], 'test image')}" if counts["test_dropped"] else ""
    )
    sentence = (
        f"Corrections changed {counted(counts['relabelled'], 'label')} and dropped "
        f"{counted(counts['dropped'], 'image')}, including "
        f"{counted(counts['test_relabelled'], 'test label')}{dropped}."
    )
    if counts["dropped"] and evidence["split"]["kind"] != "supplied":  # they went before the split
        sentence += (
            " Any dropped image could have been tested: dropping hard ones flatters the score."
        )
    return sentence


def _looks(evidence: Measurements) -> str | None:
    looks = evidence["looks"]
    if not looks or looks["settings"] < 2:
        return None
    return (
        f"These test images have now been scored {looks['times']} times, under {looks['settings']} "
        "different settings; picking the best of those flatters it, so compare with --no-test."
    )


def _limits(evidence: Measurements) -> str:
    light = "" if evidence["stress"] else "light, "
    return f"Not tested: images from another camera, {light}place or time."


def _found(part: ClassPart) -> str:
    return f"{part['found']:,} of {part['images']:,}"
