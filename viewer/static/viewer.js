// A record that changed arrives again; only its newest line stays.
document.addEventListener("htmx:sse:after:message", () => {
  const seen = new Set();
  for (const line of document.querySelectorAll("[data-record]")) {
    if (seen.has(line.dataset.record)) line.remove();
    seen.add(line.dataset.record);
  }
});
