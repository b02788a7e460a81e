"use strict";

// A link marked data-drawer opens beside the page. With a modifier key it is a plain link.
document.addEventListener("click", async (event) => {
  const drawer = /** @type {HTMLDialogElement} */ (document.getElementById("drawer"));
  const target = /** @type {Element} */ (event.target);
  if (target === drawer || target.closest("#drawer a:not([data-drawer])")) drawer.close();
  const address = target.closest("a[data-drawer]")?.getAttribute("href");
  if (!address || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  // If no answer comes, the drawer opens to say so.
  await htmx.ajax("GET", address, "#drawer-body").catch(() => {});
  if (!drawer.open) drawer.showModal();
});

// A form that stays on its page is a new change after each answer, and the same one until then.
document.addEventListener("htmx:configRequest", ({ detail }) => {
  if (detail.elt instanceof HTMLFormElement) detail.headers["Idempotency-Key"] = detail.elt.dataset.answers ?? "0";
});
document.addEventListener("htmx:afterOnLoad", ({ detail: { elt } }) => {
  if (elt instanceof HTMLFormElement) elt.dataset.answers = String(Number(elt.dataset.answers ?? 0) + 1);
});

document.addEventListener("htmx:sendError", (event) => {
  const textContent = "The server does not answer. Try again once it is back, or reload the page.";
  event.detail.target.replaceChildren(Object.assign(document.createElement("span"), { className: "notice bad", role: "alert", textContent }));
});

document.addEventListener("click", async (event) => {
  const button = /** @type {Element} */ (event.target).closest("[data-copy]");
  const text = button?.previousElementSibling;
  if (!text) return;
  try {
    await navigator.clipboard.writeText(text.textContent);
    button.textContent = "Copied";
  } catch {
    // Browsers keep the clipboard from pages that are served without TLS.
    getSelection()?.selectAllChildren(text);
    button.textContent = "Selected";
  }
  setTimeout(() => (button.textContent = "Copy"), 1500);
});

// Empty filters stay out of the address.
for (const form of /** @type {NodeListOf<HTMLFormElement>} */ (document.querySelectorAll("form[data-filters]"))) {
  form.addEventListener("formdata", ({ formData }) => {
    for (const [name, value] of [...formData]) if (value === "") formData.delete(name);
  });
}

// Only the browser knows its time zone. The button sends the form, so that typed dates go along.
for (const button of /** @type {NodeListOf<HTMLButtonElement>} */ (document.querySelectorAll("[data-switch-zone]"))) {
  const field = /** @type {HTMLInputElement} */ (button.form?.elements.namedItem("tz"));
  const own = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const other = field.defaultValue === own ? "UTC" : own;
  button.textContent = `Use ${other}`;
  button.hidden = other === field.defaultValue;
  button.addEventListener("click", () => {
    field.value = other;
    button.form?.requestSubmit();
  });
  field.addEventListener("focus", () => field.list?.append(...Intl.supportedValuesOf("timeZone").map((zone) => new Option("", zone))), { once: true });
}

// A chart is one stop for Tab, and the arrow keys move among its bars.
for (const chart of /** @type {NodeListOf<SVGSVGElement>} */ (document.querySelectorAll(".chart > svg"))) {
  const bars = /** @type {SVGAElement[]} */ ([...chart.querySelectorAll("a[href]")]);
  for (const bar of bars.slice(0, -1)) bar.tabIndex = -1;
  chart.addEventListener("keydown", (event) => {
    const bar = /** @type {SVGAElement} */ (event.target);
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const next = step && bars[bars.indexOf(bar) + step];
    if (!next) return;
    event.preventDefault();
    [bar.tabIndex, next.tabIndex] = [-1, 0];
    next.focus();
  });
}

// The page that waits for a first run reloads once there is one.
for (const { dataset } of /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll("[data-await-runs]"))) {
  setInterval(async () => {
    const answer = document.hidden ? null : await fetch(String(dataset.awaitRuns)).catch(() => null);
    if (answer?.ok && (await answer.json()).runs.length > 0) location.reload();
  }, 2000);
}
