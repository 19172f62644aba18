// The buttons that tick all fixes or none.
"use strict";

for (const button of document.querySelectorAll("[data-choose]")) {
  button.addEventListener("click", () => {
    for (const box of button.form.querySelectorAll('[name="fix"]')) box.checked = button.dataset.choose === "all";
  });
}
