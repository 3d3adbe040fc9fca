"""The page, in Chromium."""

import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

import recsys_core
from recsys_core.testing import generated_log

QUIET = [
    f"--disable-{name}" for name in ("gpu", "quic", "background-networking", "component-update")
]
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def visit(browser):
    """Open a server's page, which must raise no error and ask no other server."""
    pages, faults = [], []

    def open_page(server, **options):
        pages.append(page := browser.new_page(**options))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda own: own.url.startswith(server.url) or faults.append(own.url))
        page.goto(server.url)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert faults == []


def test_a_person_rates_and_explores_by_keyboard_alone(server, served_model, visit):
    page = visit(server)

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    expect(page.locator("#list [role=status]")).to_contain_text("Popular")
    expect(page.locator("#picks [role=status]")).to_contain_text("None yet")
    page.keyboard.type("film 12")
    expect(page.locator("#matches .title")).to_have_text(["Film 12 (1972)"])
    press(*["Tab"] * 6, "Enter")
    expected = served_model.recommend(ratings={"i12": 5}, reasons=True)
    expect(page.locator("#list .title")).to_have_text(expected.title.tolist())
    expect(page.locator("#list .because").first).to_have_text("because of Film 12 (1972)")
    expect(page.locator(":focus")).to_have_attribute("aria-pressed", "true")

    press("Tab", "Enter")  # the title among the picks
    expect(page.locator("dialog .title")).to_have_text(served_model.similar("i12").title.tolist())
    press("Escape")
    expect(page.locator("#picks :focus")).to_have_text("Film 12 (1972)")
    press(*["Tab"] * 5, "Space")
    expect(page.locator("#picks li")).to_have_count(0)
    expect(page.locator("#list [role=status]")).to_contain_text("Popular")
    expect(page.locator("#picks :focus")).to_have_count(1)


def test_titles_stay_text_and_fit_a_phone(server, visit, trap):
    phone = {"viewport": {"width": 320, "height": 640}, "is_mobile": True, "has_touch": True}
    page = visit(server, bypass_csp=True, **phone)  # so that the script alone is on trial
    page.get_by_label("Find a title").fill("trap")
    page.locator("#matches").get_by_label(f"Rate {trap}: 5").tap()
    expect(page.locator("#list .because").first).to_contain_text(trap)
    page.locator("#picks .title").tap()
    expect(page.locator("dialog h2")).to_have_text(f"Like {trap}")
    expect(page.locator("dialog li")).to_have_count(10)
    assert (page.locator("img").count(), "ran" in page.title()) == (0, False)
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    assert page.evaluate("(own = document.querySelector('dialog')).scrollWidth <= own.clientWidth")


def test_it_shows_loading_empty_and_error_states(server, visit, eventually):
    page, held = visit(server), []
    status, box = page.locator("#matches [role=status]"), page.get_by_label("Find a title")
    box.fill("zzz")
    expect(status).to_have_text("No title matches.")
    page.route(re.compile("search"), lambda route: held.append(route), times=1)
    box.fill("film")
    expect(status).to_have_text("Loading…")
    eventually(lambda: page.title() and held)[0].abort()
    expect(status).to_contain_text("cannot be reached")
    page.get_by_role("button", name="Try again").click()
    expect(page.locator("#matches li")).to_have_count(6)


def test_a_log_is_picked_from_once_the_token_is_given(serve, visit):
    recsys_core.fit(generated_log()).anonymous().save("m.npz")
    page = visit(serve("--model", "m.npz", RECSYS_TOKEN="sesame", wait=False))
    for token, shown in (("wrong", "not the server's token"), ("sesame", "ease, on 80 items")):
        page.get_by_label("needs its token").fill(token)
        page.keyboard.press("Enter")
        expect(page.locator("#model")).to_contain_text(shown)
    page.locator("#list").get_by_role("button", name="Pick").first.click()
    expect(page.locator("#list [role=status]")).to_have_text("From your 1 pick.")
