"""What every page of the viewer must be."""

from axe_playwright_python.sync_playwright import Axe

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


def check_page(page, path, width, color_scheme):
    """It keeps text as text, fits the width and is accessible."""
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(color_scheme=color_scheme)
    assert page.goto(path).status == 200
    page.evaluate("document.querySelectorAll('details').forEach((fold) => fold.open = true)")
    assert page.locator("main :is(img, script, [href^=javascript])").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= width, path
    assert page.evaluate(BROKEN_WORDS) == [], path
    findings = Axe().run(page).response["violations"]
    assert [f["id"] for f in findings if f["impact"] in ("serious", "critical")] == [], path
