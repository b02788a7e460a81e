
// One box chooses every case of the page, and shows whether all, some or none are chosen.
for (const label of /** @type {NodeListOf<HTMLLabelElement>} */ (document.querySelectorAll("[data-choose-all]"))) {
  const all = /** @type {HTMLInputElement & { form: HTMLFormElement }} */ (label.control);
  const boxes = /** @type {HTMLInputElement[]} */ ([...all.form.querySelectorAll("input[name=case]")]);
  label.hidden = false;
  all.form.addEventListener("change", ({ target }) => {
    if (target === all) for (const box of boxes) box.checked = all.checked;
    all.checked = boxes.every((box) => box.checked);
    all.indeterminate = !all.checked && boxes.some((box) => box.checked);
  });
}

// A digit chooses a case's outcome, unless it is being typed.
addEventListener("keydown", (event) => {
  if (!/^\d$/.test(event.key) || event.ctrlKey || event.metaKey || event.altKey) return;
  if (/** @type {Element} */ (event.target).matches("textarea, select, input:not([type=radio])")) return;
  const choice = /** @type {HTMLElement | null} */ (document.querySelector(`#decide [aria-keyshortcuts="${event.key}"]`));
  choice?.focus();
  choice?.click();
});
