// Back returns to the item that the reader left, however many pages down the list it was.

const key = () => `place ${location.href}`;
const find = (href) => [...document.querySelectorAll("main a[data-item]")].find((item) => item.href === href);
const loaded = () => document.querySelectorAll("#cards > [data-at]").length;
let followed;

function remember() {
  const items = [...document.querySelectorAll("main a[data-item]")];
  const item = followed?.isConnected ? followed : items.find((one) => one.getBoundingClientRect().top > 0);
  const place = item && { href: item.href, top: item.getBoundingClientRect().top, isFocused: item === followed, cards: loaded() };
  sessionStorage.setItem(key(), JSON.stringify(place ?? null));
}

async function loadMore(more) {
  const response = await fetch(more.querySelector("a").href);
  await htmx.swap({ text: await response.text(), target: more, select: "#cards > li", swap: "outerHTML" });
}

async function restore({ href, top, isFocused, cards }) {
  const more = () => document.querySelector("#cards > #more");
  while (more() && loaded() < cards) await loadMore(more());
  if (more() && !find(href)) await loadMore(more()); // new cards may have pushed it down
  const item = find(href);
  if (!item) return;
  item.closest("details")?.setAttribute("open", "");
  if (isFocused) item.focus({ preventScroll: true });
  scrollBy(0, item.getBoundingClientRect().top - top);
}

document.addEventListener("click", ({ target, ctrlKey, metaKey }) => {
  followed = ctrlKey || metaKey ? null : target.closest("a[data-item]");
  if (followed) remember();
});
addEventListener("pagehide", () => followed || remember());

const place = JSON.parse(sessionStorage.getItem(key()));
if (place && performance.getEntriesByType("navigation")[0]?.type === "back_forward") {
  history.scrollRestoration = "manual";
  document.querySelector("[autofocus]")?.removeAttribute("autofocus");
  restore(place);
}
