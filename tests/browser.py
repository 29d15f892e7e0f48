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


def main() -> None:
    folder = Path(sys.argv[1])
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=sys.argv[2], args=OFFLINE)
        for name, charts in [("report", 3), ("trials", 2), ("decisions", 0)]:
            page = browser.new_page(viewport={"width": 375, "height": 700})
            check(page, folder / f"{name}.html", charts)
        page.check("[value=postgres]")
        assert page.inner_text("#picks").strip() == "db=postgres"
    print("all three pages work in Chromium")


if __name__ == "__main__":
    main()
