
// One box chooses every case of the page, and shows whether all, some or none are chosen.
for (const label of document.querySelectorAll("[data-choose-all]")) {
  const all = label.control;
  const boxes = [...all.form.querySelectorAll("input[name=case]")];
  label.hidden = false;
  all.form.addEventListener("change", ({ target }) => {
    if (target === all) for (const box of boxes) box.checked = all.checked;
    all.checked = boxes.every((box) => box.checked);
    all.indeterminate = !all.checked && boxes.some((box) => box.checked);
  });
}
