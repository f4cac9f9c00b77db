// The live feed. htmx puts each message's cards in a hidden inbox, and they are filed from there.

import { NO_ANSWER, hush, say } from "./actions.js";

const RETRY_MILLISECONDS = 3000;
const [cards, inbox, live, news] = ["cards", "inbox", "live", "news"].map((id) => document.getElementById(id));
const loaded = () => [...cards.querySelectorAll(":scope > [data-at]")];
const isAtTop = () => scrollY < 40;
let unseen = 0;
let reloading;
let isDown = false;

function isOlder(card, other) {
  const serial = (element) => Number(element.id.slice("card-".length));
  return (card.dataset.at - other.dataset.at || serial(card) - serial(other)) < 0;
}

function file(card) {
  const old = cards.querySelector(`#${card.id}`);
  if ("gone" in card.dataset) return old?.remove();
  if (old) return replace(old, card);
  const next = loaded().find((other) => isOlder(other, card));
  if (next) next.before(card);
  else if (!document.getElementById("more")) cards.append(card);
  if (card.parentNode === cards && !isAtTop()) announce(`${++unseen} new`);
}

function replace(old, card) {
  const focused = old.contains(document.activeElement) && document.activeElement;
  const fold = card.querySelector("details");
  if (fold) fold.open = old.querySelector("details")?.open;
  old.replaceWith(card);
  if (focused) twin(focused, card)?.focus({ preventScroll: true });
}

function twin(item, card) {
  return [...card.querySelectorAll("a, summary")].find((other) => other.href === item.href);
}

function regroup() {
  const seen = new Set();
  let previous;
  for (const card of loaded()) {
    if (seen.has(card.id)) {
      card.remove();
      continue;
    }
    const sameDay = previous?.dataset.day === card.dataset.day;
    card.querySelector(".day").hidden = sameDay;
    card.querySelector(".group").hidden = sameDay && previous.dataset.group === card.dataset.group;
    seen.add(card.id);
    previous = card;
  }
}

function keepingThePlace(change) {
  const top = (id) => cards.querySelector(`#${id} .card`)?.getBoundingClientRect().top;
  const read = isAtTop() ? null : loaded().find((card) => card.getBoundingClientRect().bottom > 60)?.id;
  const before = read && top(read);
  change();
  if (read) scrollBy(0, (top(read) ?? before) - before);
}

function announce(text) {
  news.textContent = `↑ ${text}`;
  news.hidden = false;
}

function reloadWhenQuiet() {
  announce("Much has changed");
  clearTimeout(reloading);
  reloading = setTimeout(() => isAtTop() && location.reload(), 1500);
}

function showState(state) {
  if (live) live.textContent = live.className = state;
  if (state === "reconnecting" && !isDown) say(`${NO_ANSWER} This page keeps trying.`, "problem");
  if (state === "live" && isDown) hush();
  isDown = state === "reconnecting";
}

// A browser allows six connections to one host, so a tab connects only once it is looked at.
function connectWhenShown() {
  if (document.hidden) document.addEventListener("visibilitychange", connectWhenShown, { once: true });
  else htmx.trigger(inbox, "shown");
}

if (cards) {
  document.addEventListener("htmx:after:swap", regroup);
  cards.addEventListener("htmx:before:swap", () => isDown && showState("live"));
  cards.addEventListener("htmx:error", ({ target }) => {
    showState("reconnecting");
    setTimeout(() => htmx.trigger(target, "again"), RETRY_MILLISECONDS);
  });
}
if (inbox) {
  inbox.addEventListener("htmx:sse:after:message", () => {
    const arrived = [...inbox.children];
    inbox.replaceChildren();
    if (arrived.some((card) => "stale" in card.dataset)) return reloadWhenQuiet();
    keepingThePlace(() => (arrived.forEach(file), regroup()));
  });
  inbox.addEventListener("htmx:sse:after:connection", () => showState("live"));
  inbox.addEventListener("htmx:sse:error", () => showState("reconnecting"));
  inbox.addEventListener("htmx:error", () => {
    showState("reconnecting");
    setTimeout(connectWhenShown, RETRY_MILLISECONDS);
  });
  news.addEventListener("click", () => scrollTo(0, 0));
  addEventListener("scroll", () => {
    if (!isAtTop()) return;
    if (reloading) location.reload();
    unseen = 0;
    news.hidden = true;
  });
  htmx.process(inbox);
  connectWhenShown();
}
