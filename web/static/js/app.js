"use strict";

// A link marked data-drawer opens beside the page. With a modifier key it is a plain link.
document.addEventListener("click", async (event) => {
  const drawer = document.getElementById("drawer");
  if (event.target === drawer || event.target.closest("#drawer a:not([data-drawer])")) drawer.close();
  const link = event.target.closest("a[data-drawer]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  await htmx.ajax("GET", link.getAttribute("href"), "#drawer-body");
  if (!drawer.open) drawer.showModal();
});

document.addEventListener("htmx:sendError", (event) => {
  event.detail.target.textContent = "The server does not answer. Reload the page to try again.";
});

document.addEventListener("click", async (event) => {
  const button = event.target.closest("[data-copy]");
  if (!button) return;
  const text = button.previousElementSibling;
  try {
    await navigator.clipboard.writeText(text.textContent);
    button.textContent = "Copied";
  } catch {
    // Browsers keep the clipboard from pages that are served without TLS.
    getSelection().selectAllChildren(text);
    button.textContent = "Selected";
  }
  setTimeout(() => (button.textContent = "Copy"), 1500);
});

// Empty filters stay out of the address.
for (const form of document.querySelectorAll("form[data-filters]")) {
  form.addEventListener("formdata", ({ formData }) => {
    for (const [name, value] of [...formData]) if (value === "") formData.delete(name);
  });
}

// Only the browser knows its time zone.
for (const link of document.querySelectorAll("a[data-local-zone]")) {
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const address = new URL(link.href);
  address.searchParams.set("tz", zone);
  link.href = address;
  link.textContent = `Use ${zone}`;
  link.hidden = zone === "UTC";
}

// A chart is one stop for Tab, and the arrow keys move among its bars.
for (const chart of document.querySelectorAll(".chart > svg")) {
  const bars = [...chart.querySelectorAll("a[href]")];
  for (const bar of bars.slice(0, -1)) bar.tabIndex = -1;
  chart.addEventListener("keydown", (event) => {
    const next = bars[bars.indexOf(event.target) + { ArrowLeft: -1, ArrowRight: 1 }[event.key]];
    if (!next) return;
    event.preventDefault();
    [event.target.tabIndex, next.tabIndex] = [-1, 0];
    next.focus();
  });
}

// The page that waits for a first run reloads once there is one.
for (const { dataset } of document.querySelectorAll("[data-await-runs]")) {
  setInterval(async () => {
    const answer = document.hidden ? null : await fetch(dataset.awaitRuns).catch(() => null);
    if (answer?.ok && (await answer.json()).runs.length > 0) location.reload();
  }, 2000);
}
