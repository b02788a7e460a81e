
// The server refuses a viewer's changes. This spares them the typing.
if (document.querySelector(".account[data-role=viewer]")) {
  for (const form of /** @type {NodeListOf<HTMLFormElement>} */ (document.querySelectorAll("main form[method=post]"))) {
    form.title = "A viewer cannot change this.";
    for (const control of form.querySelectorAll("input, select, textarea, button:not([popovertarget])")) control.toggleAttribute("disabled", true);
  }
}
