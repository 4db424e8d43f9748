import re

import numpy as np
from explorer.driving import (
    choose,
    expect_row,
    field,
    named,
    notice,
    open_topic,
    press,
    saved,
    slide,
)
from explorer.reach import watch
from playwright.sync_api import expect


def train_to_the_end(page):
    attempts = named(page, "Attempts").locator("div")
    before = attempts.count()
    page.get_by_role("button", name="Train").click()
    expect(attempts).to_have_count(before + 1)
    expect(notice(page)).to_contain_text("Finished: after 6.0 epochs")
    return int(re.search(r"gets (\d+)%", notice(page).inner_text())[1])


def test_live_training_learns_stops_and_leaves_other_tabs_working(visit, explorer):
    page = visit("learning")
    expect(notice(page)).to_contain_text("Training:")
    page.get_by_role("button", name="Stop").click()
    expect(notice(page)).to_contain_text(re.compile(r"Stopped: after [0-5]"))
    filters = saved(page, "First weights")[1]

    press(page, "linear")
    press(page, "Shuffle the pixels")
    assert train_to_the_end(page) > 80
    expect(notice(page)).to_contain_text("shuffling should cost it nothing")
    assert not np.array_equal(saved(page, "First weights")[1], filters)

    press(page, "mlp")
    press(page, "0 to 255")
    choose(page, "Learning rate", "0.3")
    other = page.context.new_page()
    other.goto(explorer.url("learning", "Softmax"))
    assert train_to_the_end(page) < 30
    expect(notice(page)).to_contain_text("Large inputs make large gradients")
    expect(named(page, "Attempts")).to_contain_text("mlp, rate 0.3, 0 to 255, shuffled")
    expect(notice(other)).to_contain_text("0.5948")
    page.reload()
    expect(named(page, "Attempts").locator("> *")).to_have_count(3)
    expect(notice(page)).to_contain_text("Large inputs make large gradients")


def test_backpropagation_follows_the_worked_example(visit):
    page = visit("learning", "Backpropagation")
    expect_row(page, "Updates", ["w1", "1.5", "?", "?"])
    page.get_by_role("button", name="Next").click()
    expect(notice(page)).to_contain_text("a1 = w1 × x1 = 3.")
    slide(page, "Step", 21)
    expect(notice(page)).to_contain_text("∂cost/∂w1 = ∂a1/∂w1 × ∂cost/∂a1 = 2 × 2 = 4.")
    slide(page, "Step", 22)
    expect(notice(page)).to_contain_text("cost from 2 to")
    for row in (["w1", "1.5", "4", "1.1"], ["w2", "0.5", "-2", "0.7"], ["b2", "1.5", "0", "1.5"]):
        expect_row(page, "Updates", row)
    field(page, "Biases b1 and b2").fill("1/2, 5")
    expect(notice(page)).to_contain_text("cost from 4.5 to")
    for row in (["w3", "-1", "9", "-1.9"], ["w4", "2", "3", "1.7"], ["b2", "5", "3", "4.7"]):
        expect_row(page, "Updates", row)

    field(page, "Inputs x1 to x4").fill("1 2 3")
    expect(notice(page)).to_contain_text("Inputs x1 to x4 takes 4 numbers, not 3")
    field(page, "Inputs x1 to x4").fill("1 2 3 0")
    field(page, "Weights w1 to w4").fill("1 2 0 0")
    field(page, "Biases b1 and b2").fill("0 5")
    field(page, "Target").fill("−0,5")
    expect_row(page, "Updates", ["w2", "2", "11", "0.9"])
    slide(page, "Step", 10)
    expect(notice(page)).to_contain_text("The sums tie")


def test_the_valley_softmax_and_xor(visit):
    page = visit("learning", "Valley")
    expect(notice(page)).to_contain_text("x by 0.82 and y by -0.80, so it zigzags")
    slide(page, "Learning rate", 0.21)
    expect(notice(page)).to_contain_text("never settles. The rate must stay below 2 / 10 = 0.2")
    slide(page, "Stretch", 1)
    expect(notice(page)).to_contain_text("99% of the loss: 10.")  # 0.79^(2 x 10) is 0.009

    open_topic(page, "Softmax")
    chances = named(page, "Softmax").locator("td:nth-child(3)")
    expect(chances).to_have_text(["0.2479", "0.0500", "0.5517", "0.1504"])
    expect(notice(page)).to_contain_text("loss for C is 0.5948")
    slide(page, "Scale the scores by", 2)
    expect(chances).to_have_text(["0.1572", "0.0064", "0.7786", "0.0578"])
    slide(page, "Score of A", 2)
    expect(notice(page)).to_contain_text("A and C tie")

    open_topic(page, "XOR")
    expect(notice(page)).to_contain_text("17 parameters get 4 of the 4")
    press(page, "none")
    expect(notice(page)).to_contain_text("The loss is 0.693")
    press(page, "NAND")
    expect(notice(page)).to_contain_text("3 parameters get 4 of the 4")


def test_a_huge_loss_is_drawn_diagnosed_and_saved_with_its_legend(page, explorer):
    watch(page)
    page.goto(explorer.url("learning") + "?train.network=linear&train.input-scale=0+to+255")
    expect(notice(page)).to_contain_text("the loss jumped from 67")
    expect(notice(page)).not_to_contain_text("ReLU")
    page.wait_for_function("() => textsOnCanvases().some(([text]) => text === '1e+6')")

    height = named(page, "Loss on held-out digits").locator("canvas").evaluate("(c) => c.height")
    title, chart, legend = np.split(saved(page, "Loss on held-out digits")[1], [40, 40 + height])
    for part, colour in ((title, (0, 0, 0)), (chart, (0, 114, 178)), (legend, (0, 114, 178))):
        assert (part == colour).all(axis=-1).sum() > 50
