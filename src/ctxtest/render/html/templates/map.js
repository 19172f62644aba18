// The map of map_parts.html. It listens on the document and keeps its own state, so a page may replace the markup
// and then call contextMap.refresh().
//
// When a cell's panel has been filled, the document gets the event "cell-open", whose detail is
// {folder, target, body}. A page may add to `body`.
"use strict";

const contextMap = (() => {
  const byId = (id) => document.getElementById(id);
  const all = (selector, parent = document) => [...parent.querySelectorAll(selector)];

  const unfolded = new Set();
  let filter = "";
  let chosenEntry = null;
  let openCell = null;
  let opener = null;

  // Shows the rows that the filter, the chosen finding and the folds leave.
  function showRows() {
    const isNarrowed = Boolean(filter || chosenEntry);
    let shown = 0;
    for (const group of all(".map tbody")) {
      const fold = group.querySelector(".fold");
      const isOpen = !fold || unfolded.has(group.id);
      if (fold) {
        fold.hidden = isNarrowed;
        fold.querySelector("button").setAttribute("aria-expanded", isOpen);
      }
      for (const row of all(".folder", group)) {
        const isWanted = markCells(row) && row.cells[0].textContent.toLowerCase().includes(filter.toLowerCase());
        row.hidden = isNarrowed ? !isWanted : !isOpen;
        if (!row.hidden) shown += 1;
      }
    }
    byId("map-status").textContent = isNarrowed ? narrowedStatus(shown) : "";
    byId("map-reset").hidden = !isNarrowed;
    const unfoldButton = byId("map-unfold");
    if (unfoldButton) {
      unfoldButton.hidden = isNarrowed;
      unfoldButton.textContent = isAllUnfolded() ? "Fold all" : "Unfold all";
    }
  }

  // Marks the cells of the chosen finding. Returns whether the row has one, or true if none is chosen.
  function markCells(row) {
    let hasOne = false;
    for (const tile of all(".tile", row)) {
      const isMarked = tile.dataset.entries.split(" ").includes(chosenEntry);
      tile.classList.toggle("marked", isMarked);
      hasOne ||= isMarked;
    }
    return hasOne || !chosenEntry;
  }

  function narrowedStatus(shown) {
    if (shown === 0) return "No start folder matches.";
    const count = `${shown} of ${all(".map .folder").length} folders`;
    return chosenEntry ? `${count}: ${byId(chosenEntry).querySelector("h3 span + span").textContent}` : count;
  }

  const foldIds = () => all(".map .fold").map((fold) => fold.parentElement.id);
  const isAllUnfolded = () => foldIds().every((id) => unfolded.has(id));

  function toggleFold(id) {
    if (!unfolded.delete(id)) unfolded.add(id);
    showRows();
  }

  function toggleAllFolds() {
    if (isAllUnfolded()) unfolded.clear();
    else foldIds().forEach((id) => unfolded.add(id));
    showRows();
  }

  function narrow(text, entry) {
    filter = text;
    chosenEntry = entry;
    byId("map-filter").value = text;
    showRows();
  }

  function showEntry(entry) {
    narrow("", entry);
    byId("map").scrollIntoView();
    document.querySelector(".tile.marked").focus({ preventScroll: true });
  }

  // The page holds each item once, however many cells list it.
  function fillPanel(tile) {
    const content = tile.nextElementSibling.content.cloneNode(true);
    const items = byId("map-items").content;
    for (const list of all("[data-items]", content)) {
      for (const number of list.dataset.items.split(" ")) {
        const item = items.getElementById(`item-${number}`).cloneNode(true);
        item.removeAttribute("id");
        list.append(item);
      }
    }
    const agent = tile.querySelector(".agent").textContent.trim();
    byId("map-panel-title").textContent = `${agent} in ${tile.closest("tr").cells[0].textContent}`;
    const body = byId("map-panel-body");
    body.replaceChildren(content);
    const detail = { folder: JSON.parse(tile.dataset.folder), target: tile.dataset.target, body };
    document.dispatchEvent(new CustomEvent("cell-open", { detail }));
  }

  function openPanel(tile, from) {
    openCell = tile.id;
    opener = from;
    if (tile.closest("tr").hidden) {
      unfolded.add(tile.closest("tbody").id);
      narrow("", null);
    }
    fillPanel(tile);
    if (!byId("map-panel").open) byId("map-panel").showModal();
    history.replaceState(null, "", `#${tile.id}`);
  }

  function closePanel() {
    if (!openCell) return;
    const returnTo = opener?.isConnected ? opener : byId(openCell);
    if (location.hash === `#${openCell}`) history.replaceState(null, "", location.pathname + location.search);
    openCell = null;
    byId("map-panel").close();
    returnTo?.focus();
  }

  function tileAt(hash) {
    return hash.startsWith("#cell-") ? byId(hash.slice(1)) : null;
  }

  function followAddress() {
    const tile = tileAt(location.hash);
    if (tile) openPanel(tile, tile);
  }

  function followLink(event, link) {
    const tile = tileAt(link.hash);
    if (!tile) {
      closePanel();
    } else if (!event.ctrlKey && !event.metaKey) {
      event.preventDefault();
      openPanel(tile, link);
    }
  }

  document.addEventListener("click", (event) => {
    const clicked = event.target;
    const link = clicked.closest('a[href^="#"]');
    if (link) followLink(event, link);
    else if (clicked.closest(".map .fold")) toggleFold(clicked.closest("tbody").id);
    else if (clicked.dataset.entry) showEntry(clicked.dataset.entry);
    else if (clicked.id === "map-unfold") toggleAllFolds();
    // The dialog's children fill it, so a click on the dialog itself is on its backdrop.
    else if (clicked.id === "map-close" || clicked.id === "map-panel") closePanel();
    else if (clicked.id === "map-reset") {
      narrow("", null);
      byId("map-filter").focus();
    }
  });

  document.addEventListener("input", (event) => {
    if (event.target.id === "map-filter") narrow(event.target.value, chosenEntry);
  });

  // Escape closes the dialog by itself. The event comes late, when another cell may be open already.
  document.addEventListener("close", (event) => {
    if (event.target.id === "map-panel" && !event.target.open) closePanel();
  }, true);

  const STEPS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
  let column = 1;

  // A fold has one button, so the column is remembered while the focus passes over it.
  document.addEventListener("keydown", (event) => {
    const cell = event.target.closest(".map td, .map th");
    if (!cell || !STEPS[event.key] || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    const [down, right] = STEPS[event.key];
    const rows = all(".map tbody tr:not([hidden])");
    const row = rows[rows.indexOf(cell.parentElement) + down];
    if (!row) return;
    column = Math.min(Math.max((cell.cellIndex || column) + right, 1), row.cells.length - 1);
    (row.querySelector("button") ?? row.cells[column].querySelector("a")).focus();
  });

  // Brings new markup to the state of the old: the folds, the filter and the open cell.
  function refresh() {
    narrow(filter, byId(chosenEntry) ? chosenEntry : null);
    if (!openCell) return;
    if (byId(openCell)) openPanel(byId(openCell), opener);
    else closePanel();
  }

  window.addEventListener("hashchange", followAddress);
  document.addEventListener("DOMContentLoaded", followAddress);
  return { refresh };
})();
