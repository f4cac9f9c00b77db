// A filter applies when it is picked with a pointer. Keys pass through other choices, so they need Enter.

import { NO_ANSWER } from "./actions.js";

const FOCUS = "focused filter";
const formOf = ({ target }) => target.closest("[data-submits-itself]");
let isKeyDown = false;

document.addEventListener("keydown", (event) => {
  isKeyDown = true;
  if (event.key === "Enter" && event.target.matches("select") && formOf(event)) {
    event.preventDefault();
    formOf(event).requestSubmit();
  }
});
for (const name of ["keyup", "pointerdown"]) document.addEventListener(name, () => (isKeyDown = false));
document.addEventListener("change", (event) => isKeyDown || formOf(event)?.requestSubmit());

document.addEventListener("submit", (event) => {
  if (formOf(event)) sessionStorage.setItem(FOCUS, document.activeElement.name ?? "");
});

addEventListener("pageshow", () => {
  const form = document.querySelector("[data-submits-itself]");
  form?.reset(); // after Back, it would show the choice that led away
  form?.elements[sessionStorage.getItem(FOCUS)]?.focus();
  sessionStorage.removeItem(FOCUS);
});

// What a search or a status showed before must not pass for the answer.
document.addEventListener("htmx:error", ({ target, detail }) => {
  const shown = document.querySelector(target.closest?.("[data-shows]")?.dataset.shows);
  if (!shown || detail.error?.name === "AbortError") return;
  shown.replaceChildren(Object.assign(document.createElement("p"), { textContent: NO_ANSWER, className: "notice problem", role: "alert" }));
});
