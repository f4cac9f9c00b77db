// The keyboard, the menus, and the buttons that copy.

import { say } from "./actions.js";

const isField = (element) => element.matches("input, textarea, select");
const query = () => document.getElementById("query");
const openMenu = () => document.querySelector(".menu[open]");

function move(step) {
  const items = [...document.querySelectorAll("[data-item]")].filter((item) => item.checkVisibility());
  const position = items.indexOf(document.activeElement);
  const inView = items.find((item) => item.getBoundingClientRect().top > 0);
  const next = position < 0 ? inView : items[position + step];
  next?.focus({ preventScroll: true });
  next?.scrollIntoView({ block: "nearest" });
}

const KEYS = {
  "/": () => (query().checkVisibility() ? query().select() : location.assign("/search")),
  "?": () => document.getElementById("keys").showModal(),
  j: () => move(1),
  k: () => move(-1),
  u: () => document.getElementById("undo")?.click(),
};

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  // A dialog that has just closed keeps the focus until the next frame.
  const isTaken = event.target.closest("dialog")?.open ?? isField(event.target);
  let action = isTaken ? null : KEYS[event.key];
  if (event.key === "Escape" && openMenu()) action = () => openMenu().removeAttribute("open");
  if (event.key === "Escape" && isField(event.target)) action = () => event.target.blur();
  if (event.key === "ArrowDown" && event.target.id === "query") action = KEYS.j;
  if (action) {
    event.preventDefault();
    action();
  }
});

document.addEventListener("click", async ({ target }) => {
  if (!target.closest(".menu > summary")) openMenu()?.removeAttribute("open");
  if (target.matches(".switcher a") && target.pathname === "/search") {
    const address = new URL(target.href); // The query has changed since the page was loaded.
    address.searchParams.set("query", query().value);
    target.href = address;
  }
  if (target.dataset.opens) document.getElementById(target.dataset.opens).showModal();
  if (target.dataset.copies) {
    await navigator.clipboard.writeText(target.dataset.copies);
    say(`Copied ${target.dataset.copies}`);
  }
});
