"""What every page of the viewer must be."""

import re

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

HOSTILE = '"><img src=x onerror=alert(1)>'
BROKEN_WORDS = """() => {
  const broken = [], range = new Range();
  for (const element of document.querySelectorAll("main :is(th, td, label, dt, h2, a, summary)"))
    for (const node of [...element.childNodes].filter((child) => child.nodeType === Node.TEXT_NODE))
      for (const word of node.data.matchAll(/(?<!\\S)[A-Za-z]{2,16}(?!\\S)/g)) {
        range.setStart(node, word.index), range.setEnd(node, word.index + word[0].length);
        const lines = new Set([...range.getClientRects()].map((box) => box.top));
        if (lines.size > 1) broken.push(word[0]);
      }
  return broken;
}"""


def go_live(page, query=""):
    page.goto(f"/live{query}")
    expect(page.locator("#live")).to_have_text("live")


def titles(page):
    return page.locator("#cards :is(.prompt, .finding .title)")


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def choose_from_menu(within, name):
    within.get_by_label("More actions").click()
    within.get_by_text(name, exact=True).click()


def expect_answer(page, text):
    expect(page.locator("#outcome")).to_contain_text(text)


def allow_errors(page, pattern):
    page.errors[:] = [error for error in page.errors if not re.search(pattern, str(error))]


def check_page(page, path, width, color_scheme):
    """It keeps text as text, fits the width and is accessible."""
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(color_scheme=color_scheme)
    assert page.goto(path).status == 200
    page.evaluate("document.querySelectorAll('main details').forEach((fold) => fold.open = true)")
    assert page.locator("main :is(img, script, [href^=javascript])").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= width, path
    assert page.evaluate(BROKEN_WORDS) == [], path
    findings = Axe().run(page).response["violations"]
    assert [f["id"] for f in findings if f["impact"] in ("serious", "critical")] == [], path
