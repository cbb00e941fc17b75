"""The server's page and a run's report, in Chromium."""

import pandas as pd
import pytest

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("width", [1280, 390])]


def opened(browser, address, width, **options):
    """The page, with the lists that collect its requests and its complaints."""
    requests, complaints = [], []
    page = browser.new_page(viewport={"width": width, "height": 800}, **options)
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(error.message))
    page.goto(address)
    return page, requests, complaints


def test_the_servers_page_works_from_the_keyboard(browser, address, script, width):
    from playwright.sync_api import expect

    page, requests, complaints = opened(browser, address, width)
    expect(page.locator("#text")).to_be_focused()
    text = f"😊 terrbile and rude service {script} <img src=x>"
    page.keyboard.insert_text(text)
    page.keyboard.press("Enter")
    expect(page.locator("#label")).to_have_text(script)
    assert page.locator("#words").inner_text() == text
    assert page.locator("#words mark").nth(1).inner_text() == "terrbile"
    assert "terrible" in page.locator("#reading ins").all_inner_texts()

    for key in ("Tab", "Tab", "Enter"):  # Past Classify, to Add noise.
        page.keyboard.press(key)
    expect(page.locator("#words")).not_to_have_text(text)
    assert page.locator("#words").inner_text() == page.locator("#text").input_value()

    for key in ("Tab", "Tab", "End"):  # Past the kind of noise, to 99% precision.
        page.keyboard.press(key)
    expect(page.locator("#note")).to_contain_text("promise 99% precision")
    assert page.locator("main script, main img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert (page.title(), complaints) == ("Try the model", [])
    assert all(request.startswith(f"{address}/") for request in requests)

    page.locator("#text").fill("a " * 6000)
    page.keyboard.press("Enter")
    expect(page.locator("#note")).to_contain_text("over the limit")
    expect(page.locator("#result")).to_be_hidden()


def test_a_runs_report(browser, run, script, width):
    address = (run / "report.html").as_uri()
    # With the page's own policy off, only its escaping keeps it quiet.
    page, requests, complaints = opened(browser, address, width, bypass_csp=True)
    scores = page.locator(".baselines td:first-of-type").all_inner_texts()
    assert scores == [f"{value:.1f}" for value in pd.read_csv(run / "baselines.csv").accuracy]
    for section, charts in (("precision", 1), ("calibration", 1), ("learning", 2)):
        assert page.locator(f".{section} svg:visible").count() == charts
    tables = page.locator(".scroll")
    assert tables.evaluate_all("all => all.every(each => each.scrollWidth <= each.clientWidth)")
    assert script in page.locator("summary .label").all_inner_texts()

    mistake = page.locator(".mistake p").first
    assert mistake.inner_text().endswith('"><img src="missing.png">')
    for key in ("Tab", "Tab", "Tab", "Enter"):  # Past the two tables, to close the first pair.
        page.keyboard.press(key)
    assert not mistake.is_visible()
    assert page.locator("script, img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert (page.title(), requests, complaints) == ("Training report", [address], [])
