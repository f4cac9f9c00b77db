// Sends a form without leaving the page, shows the answer with its undo, and keeps the reader's place.

export const NO_ANSWER = "Backtrail did not answer. If it has stopped, run “backtrail start”.";
const CARRIED = "answer for the next page";
const [outcome, editor] = ["outcome", "editor"].map((id) => document.getElementById(id));
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
const parse = (html) => new DOMParser().parseFromString(html, "text/html");
let queue = Promise.resolve(); // With it, an older page never replaces a newer one.
let fading;

export function say(textContent, tone = "saved", undo = "") {
  const notice = make("div", { className: `notice ${tone}` });
  notice.append(make("span", { textContent }));
  const onclick = () => enqueue(() => send("/undo", { key: undo }), say);
  if (undo) notice.append(make("button", { id: "undo", textContent: "Undo", onclick }));
  notice.append(make("button", { className: "plain", textContent: "Dismiss", onclick: hush }));
  outcome.replaceChildren(notice);
  clearTimeout(fading);
  if (tone === "saved" && !undo) fading = setTimeout(hush, 8000);
}

export function hush() {
  outcome.replaceChildren();
}

// A refusal comes as an error page, whose alert says why.
async function ask(path, options) {
  const response = await fetch(path, options).catch(() => Promise.reject(new Error(NO_ANSWER)));
  const text = await response.text();
  if (!response.ok) throw new Error(parse(text).querySelector("[role=alert]")?.textContent ?? text);
  return text;
}

function enqueue(job, complain) {
  queue = queue.then(job).catch((error) => complain(error.message, "problem"));
}

async function send(path, fields, leaves = false) {
  const options = { method: "POST", body: new URLSearchParams(fields), headers: { "Backtrail-Script": "1" } };
  const { message, then, undo } = JSON.parse(await ask(path, options));
  editor.close();
  if (leaves) {
    sessionStorage.setItem(CARRIED, message);
    return location.assign(then);
  }
  await refresh();
  say(message, "saved", undo);
}

// If the focused row goes, the one before it stays where it is, and the one after it gets the focus.
async function refresh() {
  const text = await ask(location.href);
  const tops = new Map([...document.querySelectorAll("[data-row]")].map((row) => [row.id, row.getBoundingClientRect().top]));
  const ids = [...tops.keys()];
  const position = ids.indexOf(document.activeElement.closest("[data-row]")?.id);
  const firstLeft = (some) => some.map((id) => document.getElementById(id)).find(Boolean);
  for (const part of ["#sidebar", "#main"]) await htmx.swap({ text, target: part, select: part, swap: "outerMorph" });
  loadBacktests();
  if (position < 0) return;
  const anchor = firstLeft(ids.slice(0, position + 1).reverse());
  if (anchor) scrollBy(0, anchor.getBoundingClientRect().top - tops.get(anchor.id));
  (firstLeft(ids.slice(position)) ?? anchor)?.querySelector("[data-item]").focus({ preventScroll: true });
}

async function loadBacktests() {
  const slots = [...document.querySelectorAll("[data-backtest]")];
  const ids = slots.map((slot) => slot.dataset.backtest).join("+");
  if (!ids) return;
  for (const slot of slots) delete slot.dataset.backtest;
  const found = await ask(`/lessons/backtests?ids=${ids}`).then(parse, () => null);
  for (const slot of slots) slot.replaceChildren(...(found?.getElementById(slot.id)?.childNodes ?? ["It could not be loaded."]));
}

async function openEditor(id) {
  await htmx.swap({ text: await ask(`/m/${id}/edit`), target: editor, swap: "innerHTML" });
  showTriggerFields();
  editor.showModal();
}

function showTriggerFields() {
  const moment = editor.querySelector("[name=on]")?.value;
  for (const field of editor.querySelectorAll("[data-on]")) field.hidden = !moment || !field.dataset.on.split(" ").includes(moment);
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  const { action, confirms } = form.dataset;
  if (confirms && !confirm(confirms)) return event.preventDefault();
  if (action === undefined) return;
  event.preventDefault();
  if (form.ariaBusy === "true") return;
  form.ariaBusy = "true";
  const [path, fields] = [form.action, new FormData(form)];
  // An edit makes a new record, to which a record's page must move on.
  const leaves = action === "leaves" || (editor.contains(form) && location.pathname.startsWith("/m/"));
  const alert = form.querySelector("[role=alert]");
  const complain = alert ? (textContent) => Object.assign(alert, { textContent, hidden: false }) : say;
  enqueue(() => send(path, fields, leaves).finally(() => (form.ariaBusy = null)), complain);
});

document.addEventListener("click", (event) => {
  const { dataset } = event.target;
  // The second half of a double click would hit the row that has moved up.
  if (event.detail > 1 && event.target.matches("[data-row] button")) return event.preventDefault();
  if (dataset.edits) enqueue(() => openEditor(dataset.edits), say);
  if ("closes" in dataset) editor.close();
});
editor.addEventListener("change", showTriggerFields);

if (sessionStorage.getItem(CARRIED)) say(sessionStorage.getItem(CARRIED));
sessionStorage.removeItem(CARRIED);
loadBacktests();
