"""browser.py FOLDER CHROMIUM: each page fetches nothing, fits a phone, and follows the colour scheme."""

import sys
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

OFFLINE = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]


def check(page: Page, file: Path, charts: int) -> None:
    requested: list[str] = []
    errors: list[str] = []
    page.on("request", lambda request: requested.append(request.url))
    page.on("console", lambda message: errors.append(message.text))
    page.goto(file.as_uri())
    assert requested == [file.as_uri()] and not errors, (requested, errors)
    assert page.locator("svg:has(rect, circle)").count() >= charts, f"{file.name} lacks a chart"
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), f"{file.name} is wider than a phone"
    background = "Number(getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0])"
    page.emulate_media(color_scheme="light")
    assert page.evaluate(background) > 200
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(background) < 50


def check_conversation(page: Page, folder: Path) -> None:
    check(page, folder / "conversation.html", 0)
    added = page.locator(".diff .added").last
    assert not added.is_visible(), "calls are not folded"
    page.locator("details:has(.diff .added) summary").last.click()
    assert added.is_visible() and added.evaluate("line => getComputedStyle(line).backgroundColor") != "rgba(0, 0, 0, 0)"
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), "an open call is wider than a phone"
    page.locator("nav a").last.click()
    assert "fall back to UTC" in page.inner_text(".user:target")


def check_markup(page: Page, folder: Path) -> None:
    check(page, folder / "markup.html", 0)
    assert page.locator("script, img, a[href^=javascript]").count() == 0
    assert "<script>console.error(1)" in page.inner_text(".agent")


def main() -> None:
    folder = Path(sys.argv[1])
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=sys.argv[2], args=OFFLINE)
        for name, charts in [("report", 3), ("trials", 2), ("decisions", 0)]:
            page = browser.new_page(viewport={"width": 375, "height": 700})
            check(page, folder / f"{name}.html", charts)
        page.check("[value=postgres]")
        assert page.inner_text("#picks").strip() == "db=postgres"
        for check_page in [check_conversation, check_markup]:
            check_page(browser.new_page(viewport={"width": 375, "height": 700}), folder)
    print("all pages work in Chromium")


if __name__ == "__main__":
    main()
