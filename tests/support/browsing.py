"""What every page of the viewer must be."""

from axe_playwright_python.sync_playwright import Axe

HOSTILE = '"><img src=x onerror=alert(1)>'


def check_page(page, path, width, color_scheme):
    """It keeps text as text, fits the width and is accessible."""
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(color_scheme=color_scheme)
    assert page.goto(path).status == 200
    page.evaluate("document.querySelectorAll('details').forEach((fold) => fold.open = true)")
    assert page.locator("main :is(img, script, [href^=javascript])").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= width, path
    findings = Axe().run(page).response["violations"]
    assert [f["id"] for f in findings if f["impact"] in ("serious", "critical")] == [], path
