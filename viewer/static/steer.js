// Confirming, editing, rejecting, pinning and closing, with the reader's place and focus kept.

const outcome = document.getElementById("outcome");
const shownRows = () => [...document.querySelectorAll("[data-steered]")].filter((row) => row.checkVisibility());
let queue = Promise.resolve(); // so that an older page never replaces a newer one

function say(text, tone) {
  const notice = Object.assign(document.createElement("p"), { textContent: text, className: `notice ${tone}` });
  outcome.replaceChildren(notice);
}

const firstLeft = (ids) => ids.map((id) => document.getElementById(id)).find(Boolean);

// If the row goes, the one before it stays where it is, and the one after it gets the focus.
async function keepingThePlace(row, change) {
  const tops = new Map(shownRows().map((one) => [one.id, one.getBoundingClientRect().top]));
  const ids = [...tops.keys()];
  const position = ids.indexOf(row.id);
  const [onwards, backwards] = [ids.slice(position), ids.slice(0, position + 1).reverse()];
  await change();
  const anchor = firstLeft(backwards);
  if (anchor) scrollBy(0, anchor.getBoundingClientRect().top - tops.get(anchor.id));
  if (document.activeElement !== document.body) return;
  (firstLeft(onwards) ?? anchor)?.querySelector("[data-item]").focus({ preventScroll: true });
}

async function send(form, row) {
  const { done } = form.dataset; // before Pin becomes Unpin
  const response = await fetch(form.action, { method: "POST", body: new URLSearchParams(new FormData(form)) });
  const text = await response.text();
  if (!response.ok) {
    const reason = new DOMParser().parseFromString(text, "text/html").querySelector("[role=alert]");
    return say(reason?.textContent ?? text, "problem");
  }
  await keepingThePlace(row, () => htmx.swap({ text, target: "#main", select: "#main", swap: "outerMorph" }));
  say(done, "saved");
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  const row = form.closest("[data-steered]");
  if (!row || !form.dataset.done) return;
  event.preventDefault();
  queue = queue
    .then(() => form.isConnected && send(form, row))
    .catch(() => say("Backtrail did not answer. If it has stopped, run: backtrail start", "problem"));
});

// The second half of a double click would hit the row that has moved up.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.matches("[data-steered] button")) event.preventDefault();
});

document.addEventListener("toggle", ({ target }) => {
  if (target.open && target.matches(".editor")) target.querySelector("textarea").focus();
}, true);
