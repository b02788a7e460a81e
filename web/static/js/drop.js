"use strict";

// Files that are dropped on the zone are sent at once. Chosen ones wait for the button.
for (const zone of document.querySelectorAll("label.drop")) {
  const input = zone.querySelector("input");
  if (!input || !(zone instanceof HTMLElement)) continue;
  zone.addEventListener("dragover", (event) => {
    event.preventDefault();
    zone.classList.add("over");
  });
  zone.addEventListener("dragleave", () => zone.classList.remove("over"));
  zone.addEventListener("drop", (event) => {
    event.preventDefault();
    zone.classList.remove("over");
    if (!event.dataTransfer?.files.length || input.matches(":disabled")) return;
    input.files = event.dataTransfer.files;
    input.form?.requestSubmit();
  });
}
