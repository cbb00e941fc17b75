import html
import re
from html.parser import HTMLParser

import pandas as pd
import pytest

from robust_repr import audit
from robust_repr.auditing.findings import Origin, Wording, remedy
from robust_repr.auditing.markup import marked

SCRIPT = "<script>document.title='ran'</script>"
IMAGE = '"><img src="missing.png">'
TEXTS = [f"{word} {IMAGE} {SCRIPT} {i}" for i in range(30) for word in ("good", "poor")]
TEXTS[0] = f"good {'w' * 300}"
TEXTS[2] = f"good \u202e {'word ' * 12}ok."


def model(texts):
    return [SCRIPT if "good" in text.split() else "plain" for text in texts]


@pytest.fixture(scope="module")
def report():
    models = {IMAGE: model, "steady": lambda texts: ["plain"] * len(texts)}
    noises = ["case", "invisible", "distract"]
    return audit(models, TEXTS, model(TEXTS), noises=noises, attacks=["worst_typo"])


def bracketed(pieces):
    return "".join(f"[{piece}]" if changed else piece for piece, changed in pieces)


@pytest.mark.parametrize(
    ("before", "after", "old", "new"),
    [
        ("a good film", "a god film", "a go[o]d film", "a god film"),
        ("a good film", "a xqzxq film", "a [good] film", "a [xqzxq] film"),
        ("a good film", "a goodfilm", "a good[ ]film", "a goodfilm"),
        ("a good film", "Hi, a good film\nJo", "a good film", "[Hi, ]a good film[\nJo]"),
        ("good", "go\u200bod", "good", "go[‹U+200B›]od"),
    ],
)
def test_changed_characters_are_marked(before, after, old, new):
    shown = list(map(bracketed, marked(before, after)))
    assert shown == [old, new]


def test_a_long_text_is_cut_round_its_change():
    text = " ".join(f"word{i}" for i in range(5000))
    old, new = map(bracketed, marked(text, text.replace("word3000", "wrd3000")))
    assert "w[o]rd3000" in old
    assert "[" not in new
    assert len(old) < 700


def test_users_text_never_becomes_markup(report):
    tags, text = set(), []
    parser = HTMLParser()
    parser.handle_starttag = lambda name, _: tags.add(name)
    parser.handle_data = text.append
    parser.feed(report._repr_html_())
    assert not tags & {"script", "img"}
    assert {SCRIPT, IMAGE} <= set(text)
    assert "\u202e" not in "".join(text)
    assert "‹U+202E›" in "".join(text)


def test_the_summary_gives_the_overall_loss_then_the_worst_class_with_counts(report):
    lines = str(report).partition("\n\n")[2].splitlines()
    assert lines[2].endswith("accuracy falls from 100.0% to 50.0% (60 to 30 of 60 texts).")
    assert lines[3].startswith("    The loss is 50.0 points, with a 95% interval")
    assert lines[4].endswith(f"'{SCRIPT}' falls from 100.0% to 0.0% (30 to 0 of 30 texts).")
    assert "robust-repr run --data=TRAINING_FILE --recipe=hardened" in lines[5]
    after = lines[lines.index("steady: 50.0% accurate on 60 clean texts") + 1]
    assert after == "  No loss is larger than the sampling error."


@pytest.mark.parametrize(
    ("name", "defence", "step"),
    [
        ("typo", "spelling", "--readings"),
        ("worst_typo", "hardening", "--recipe=hardened"),
        ("signature", "selection", "skips the parts"),
        ("speech", "mishearing", "misheard"),
    ],
)
def test_a_remedy_is_offered_only_to_a_model_that_lacks_it(name, defence, step):
    wording = Wording.of_built_in(name)
    assert step in remedy(wording, Origin(frozenset({defence})))
    assert remedy(wording, Origin(frozenset())) is None
    assert "robust-repr run" in remedy(wording, Origin())
    assert remedy(Wording.of_built_in("mask"), Origin()) is None


def test_a_loss_in_a_class_is_named_unless_it_is_within_its_sampling_error(tmp_path):
    labels = ["rare"] + ["small"] * 20 + ["large"] * 400
    texts = [f"{label} {i}" for i, label in enumerate(labels)]
    twins = ["large"] * 11 + texts[11:]

    def first_word(texts):
        return [text.split()[0] for text in texts]

    report = audit(first_word, texts, labels, noises=[], attacks=[], noisy_texts=twins)
    assert report.by_class.query("label == 'rare'")["drop"].max() == 100
    for shown in (str(report), html.unescape(report._repr_html_())):
        assert "recall of 'small' falls from 100.0% to 50.0%" in shown
        assert "recall of 'rare'" not in shown
    report.save(tmp_path)
    first = pd.read_csv(tmp_path / "classes.csv").iloc[0]
    assert (first["label"], first["drop"], first["clear"]) == ("small", 50, True)


def test_the_console_and_the_page_give_the_same_figure_when_a_low_level_is_worst():
    def uneven(text, alpha, rng):
        return text.upper() if alpha < 0.2 else text

    report = audit(model, TEXTS, model(TEXTS), noises=[uneven], attacks=[])
    assert re.search(r"uneven +α = 0.1 +50.0 +50.0", str(report))
    row = re.search(r'data-noise="uneven".*?</tr>', report._repr_html_(), re.DOTALL)[0]
    assert re.search(r">50.0<small>−50.0<.*α = 0.1", row, re.DOTALL)


# The words in the selected elements that the browser has laid out on more than one line.
BROKEN_WORDS = """selector => {
  const broken = [];
  for (const name of document.querySelectorAll(selector)) {
    for (const node of name.childNodes) {
      for (const word of node.textContent.matchAll(/[a-z]+/g)) {
        const range = new Range();
        range.setStart(node, word.index);
        range.setEnd(node, word.index + word[0].length);
        if (range.getClientRects().length > 1) broken.push(word[0]);
      }
    }
  }
  return broken;
}"""


@pytest.mark.slow
@pytest.mark.parametrize("width", [1280, 390])
def test_150_classes_stay_readable_in_a_browser(browser, tmp_path, width):
    names = [f"international_misunderstandings_{i}" for i in range(150)]

    def by_name(texts):
        return [text if text in names else names[0] for text in texts]

    audit(by_name, names * 5, names * 5, noises=["case", "typo"], attacks=[]).save(tmp_path)
    page = browser.new_page(viewport={"width": width, "height": 800})
    page.goto((tmp_path / "report.html").as_uri())
    assert page.locator(".name:visible").count() == 15
    page.locator(".classes summary").click()
    assert sorted(page.locator(".name:visible").all_inner_texts()) == sorted(names)
    assert page.evaluate(BROKEN_WORDS, ".name, .label") == []
    clipped = "names => names.filter(name => name.scrollWidth > name.clientWidth).length"
    assert page.locator(".name").evaluate_all(clipped) == 0
    score = page.locator(".classes td").first.bounding_box()
    assert score["x"] + score["width"] <= width
    assert page.evaluate("document.documentElement.scrollWidth") <= width


@pytest.mark.slow
def test_the_page_has_one_order_and_a_tiny_class_does_not_lead(browser, tmp_path):
    labels = [f"class_{number % 60}" for number in range(300)]
    texts = [f"{label} {number}" for number, label in enumerate(labels)]
    wrong = {"one_class": set(range(0, 300, 60)), "many": set(range(1, 41)), "some": set(range(20))}
    twins = {
        name: ["class_59" if number in rows else text for number, text in enumerate(texts)]
        for name, rows in wrong.items()
    }

    def first_word(texts):
        return [text.split()[0] for text in texts]

    report = audit(first_word, texts, labels, noises=[], attacks=[], noisy_texts=twins)
    assert report.by_class.query("noise == 'one_class'")["drop_low"].max() > 0
    report.save(tmp_path)
    page = browser.new_page()
    page.goto((tmp_path / "report.html").as_uri())
    cards = [" ".join(h.split()) for h in page.locator(".weaknesses article h3").all_inner_texts()]
    assert cards[:2] == ["many −13.3 points", "some −6.7 points"]
    assert "'many', accuracy falls from 100.0% to 86.7% (300 to 260 of 300 texts)" in (
        page.locator(".verdict").inner_text()
    )
    rows = page.locator("[data-noise]").evaluate_all("rows => rows.map(row => row.dataset.noise)")
    assert rows == ["many", "some", "one_class"]
    assert "recall of" not in page.locator(".weaknesses").inner_text() + str(report)


@pytest.mark.slow
@pytest.mark.parametrize("width", [1280, 390])
def test_the_page_in_a_browser(browser, report, tmp_path, width):
    report.save(tmp_path)
    address, requests, complaints = (tmp_path / "report.html").as_uri(), [], []
    # With the page's own policy off, only its escaping keeps it quiet.
    page = browser.new_page(viewport={"width": width, "height": 800}, bypass_csp=True)
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.goto(address)
    assert page.locator("svg:visible").count() == 4 - page.locator(".flat svg").count() < 4
    assert page.locator("svg polygon").count() == 8
    assert page.locator(".weaknesses article h3").first.inner_text().startswith("Typo attack")
    assert page.locator(".example .label").first.inner_text() == SCRIPT
    assert IMAGE in "".join(page.locator(".example p").all_inner_texts())

    hidden = page.locator(".examples details", has_text="Invisible characters")
    assert not hidden.locator("ins").first.is_visible()
    hidden.locator("summary").click()
    assert hidden.locator("ins").first.inner_text().startswith("‹U+")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.title() == "Robustness audit"
    assert (requests, complaints) == ([address], [])
