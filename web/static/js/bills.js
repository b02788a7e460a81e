"use strict";

// The server reads a file as it arrives, so the upload's progress is that of the reading.
for (const form of document.querySelectorAll("form[data-upload]")) {
  const bar = form.querySelector("progress");
  if (!bar || !(form instanceof HTMLElement)) continue;
  form.addEventListener("htmx:beforeSend", (event) => {
    const { xhr, elt } = /** @type {CustomEvent<{xhr: XMLHttpRequest, elt: Element}>} */ (event).detail;
    bar.hidden = false;
    bar.removeAttribute("value");
    // A second click, or a change of a field, would break the import off.
    form.inert = elt === form;
    xhr.upload.addEventListener("progress", ({ loaded, total }) => (bar.value = loaded / (total || 1)));
    xhr.addEventListener("loadend", () => {
      bar.hidden = true;
      form.inert = false;
    });
  });
}
