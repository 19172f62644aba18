"use strict";
const form = document.getElementById("filters");
const runs = [...document.querySelectorAll(".run")];
const choices = ["agent", "variant", "status", "case", "tag"];
const searchables = new Map();

// So that "trial 2" finds a space that does not break, and "1200" finds 1,200.
function plain(text) {
  return text.toLowerCase().replace(/\s+/g, " ").replace(/(\d),(?=\d{3})/g, "$1").trim();
}

// Labels are left out of the values: every run has them, so "denied" would find all.
function searchable(run) {
  if (!searchables.has(run)) {
    const values = [...run.querySelectorAll(":scope > summary, dd, .checks, .prompt, .note, pre")];
    const labels = [...run.querySelectorAll("dt")];
    searchables.set(run, {
      values: values.map((each) => plain(each.textContent)),
      facts: labels.map((label) => [plain(label.textContent), plain(label.nextElementSibling.textContent)]),
    });
  }
  return searchables.get(run);
}

function hasText(run, text) {
  const { values, facts } = searchable(run);
  const isFact = ([label, value]) => text.length > label.length && `${label} ${value}`.startsWith(text);
  return values.some((value) => value.includes(text)) || facts.some(isFact);
}

// A run's data attributes hold positions in the plan, or a status: never a name, which may hold anything.
function filter() {
  const chosen = choices.map((name) => [name, form.elements[name]?.value]).filter(([, value]) => value);
  const text = plain(form.elements.text.value);
  for (const run of runs) {
    const matches = chosen.every(([name, value]) => run.dataset[name].split(" ").includes(value));
    run.hidden = !matches || (text !== "" && !hasText(run, text));
  }
  const shown = runs.filter((run) => !run.hidden).length;
  document.getElementById("shown").textContent = `${shown} of ${runs.length} shown`;
  document.getElementById("no-match").hidden = shown > 0;
}

function writeAddress(hash) {
  const address = new URL(location.href);
  for (const name of [...choices, "text"]) {
    const field = form.elements[name];
    const value = name === "text" ? field.value : field?.selectedOptions[0].dataset.name;
    if (value) address.searchParams.set(name, value);
    else address.searchParams.delete(name);
  }
  address.hash = hash;
  try {
    history.replaceState(null, "", address);
  } catch {
    // A sandboxed preview has no address of its own to change.
  }
}

function readAddress() {
  const given = new URLSearchParams(location.search);
  for (const name of choices.filter((name) => form.elements[name])) {
    const option = [...form.elements[name].options].find((each) => each.dataset.name === given.get(name));
    form.elements[name].value = option?.value ?? "";
  }
  form.elements.text.value = given.get("text") ?? "";
  filter();
}

function applyFilters() {
  filter();
  writeAddress("runs");
}

function openLinkedRun() {
  const run = runs.find((each) => `#${each.id}` === location.hash);
  if (!run) return;
  if (run.hidden) {
    form.reset();
    filter();
    writeAddress(run.id);
  }
  run.open = true;
  run.scrollIntoView();
  run.querySelector("summary").focus({ preventScroll: true });
}

function followMatrixLink(event) {
  const link = event.target.closest("a");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  location.hash = link.matches(".mark") ? link.hash : "runs";
  if (link.matches(".mark")) return openLinkedRun();
  const first = document.getElementById(link.hash.slice(1));
  form.reset();
  for (const name of ["agent", "variant", "case"]) form.elements[name].value = first.dataset[name];
  applyFilters();
  document.getElementById("runs").scrollIntoView();
  first.querySelector("summary").focus({ preventScroll: true });
}

function scrollToFailures(event) {
  if (!event.target.open || !event.target.closest(".run[open]")) return;
  for (const log of event.target.querySelectorAll("pre")) {
    const line = log.querySelector(".failing");
    if (line) log.scrollTop = line.offsetTop - log.clientHeight / 2;
  }
}

if (form) {
  form.hidden = false;
  form.addEventListener("input", applyFilters);
  form.addEventListener("submit", (event) => event.preventDefault());
  form.elements.clear.addEventListener("click", () => {
    form.reset();
    applyFilters();
  });
  document.getElementById("matrix").addEventListener("click", followMatrixLink);
  document.addEventListener("toggle", scrollToFailures, { capture: true });
  // A browser restores the form's values after the script has run.
  for (const name of ["pageshow", "hashchange"]) {
    window.addEventListener(name, () => {
      readAddress();
      openLinkedRun();
    });
  }
}
