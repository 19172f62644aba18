"use strict";
const form = document.getElementById("filters");
const runs = [...document.querySelectorAll(".run")];
const choices = ["agent", "variant", "status", "case", "tag"];
const texts = new Map();

function textOf(run) {
  if (!texts.has(run)) texts.set(run, run.textContent.toLowerCase());
  return texts.get(run);
}

// Each data attribute holds positions in the plan, or a status: never a name, which may hold anything.
function filter() {
  const chosen = choices.map((name) => [name, form.elements[name]?.value]).filter(([, value]) => value);
  const text = form.elements.text.value.trim().toLowerCase();
  for (const run of runs) {
    const matches = chosen.every(([name, value]) => run.dataset[name].split(" ").includes(value));
    run.hidden = !matches || (text !== "" && !textOf(run).includes(text));
  }
  const shown = runs.filter((run) => !run.hidden).length;
  document.getElementById("shown").textContent = `${shown} of ${runs.length} shown`;
  document.getElementById("no-match").hidden = shown > 0;
}

function showCell(event) {
  const link = event.target.closest("a.cell");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const first = document.getElementById(link.hash.slice(1));
  form.reset();
  for (const name of ["agent", "variant", "case"]) form.elements[name].value = first.dataset[name];
  filter();
  location.hash = "runs";
  document.getElementById("runs").scrollIntoView();
  first.querySelector("summary").focus({ preventScroll: true });
}

if (form) {
  form.hidden = false;
  form.addEventListener("input", filter);
  form.addEventListener("submit", (event) => event.preventDefault());
  form.elements.clear.addEventListener("click", () => {
    form.reset();
    filter();
  });
  document.getElementById("matrix").addEventListener("click", showCell);
  // A browser restores the form's values after the script has run.
  window.addEventListener("pageshow", filter);
}
