// The keyboard, and the few controls that need a script.

const isField = (element) => element.matches("input, textarea, select");

function move(step) {
  const items = [...document.querySelectorAll("[data-item]")].filter((item) => item.checkVisibility());
  const position = items.indexOf(document.activeElement);
  const inView = items.find((item) => item.getBoundingClientRect().top > 0);
  const next = position < 0 ? inView : items[position + step];
  next?.focus({ preventScroll: true });
  next?.scrollIntoView({ block: "nearest" });
}

const KEYS = {
  "/": () => document.getElementById("query").select(),
  "?": () => document.getElementById("keys").showModal(),
  j: () => move(1),
  k: () => move(-1),
};

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  let action = isField(event.target) ? null : KEYS[event.key];
  if (event.key === "Escape" && isField(event.target)) action = () => event.target.blur();
  if (event.key === "ArrowDown" && event.target.id === "query") action = KEYS.j;
  if (action) {
    event.preventDefault();
    action();
  }
});

document.addEventListener("click", async ({ target }) => {
  if (target.dataset.opens) document.getElementById(target.dataset.opens).showModal();
  if (target.dataset.copies) {
    await navigator.clipboard.writeText(target.dataset.copies);
    target.textContent = `Copied ${target.dataset.copies}`;
  }
});

document.addEventListener("submit", (event) => {
  const question = event.target.dataset.confirms;
  if (question && !confirm(question)) event.preventDefault();
});
