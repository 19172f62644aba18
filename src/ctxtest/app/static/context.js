// Keeps the map of the Context page live, and adds the text and a why box to an open cell.
// All markup comes from the app's templates, which have escaped it.
"use strict";

(() => {
  const POLL_MILLISECONDS = 1000;
  const NO_ANSWER = "The app does not answer. See the terminal where you started it.";
  const live = document.getElementById("live");
  const status = document.getElementById("live-status");
  const following = status.textContent;

  // The open cell, and the element that we add to its panel. That outlives a redraw, with all that was typed in it.
  let cell = null;
  let extras = null;
  const questions = new WeakMap();
  const latestRequests = new WeakMap();

  // Every request carries the controls, which are in the page's own query.
  function ask(address, parameters) {
    const query = new URLSearchParams(location.search);
    for (const [name, value] of Object.entries(parameters)) query.set(name, value);
    return fetch(`${address}?${query}`);
  }

  function parse(html) {
    const template = document.createElement("template");
    template.innerHTML = html;
    return template.content;
  }

  // Returns the answer for `place` as {content, ok}, or null if a later request for that place has overtaken it.
  async function answerFor(place, address, parameters) {
    const ticket = {};
    latestRequests.set(place, ticket);
    let answer = { content: NO_ANSWER, ok: false };
    try {
      const response = await ask(address, parameters);
      if (response.ok || response.status === 422) answer = { content: parse(await response.text()), ok: response.ok };
    } catch {
      // NO_ANSWER says so.
    }
    return latestRequests.get(place) === ticket ? answer : null;
  }

  async function answerWhy(form) {
    if (!questions.has(form)) return;
    const place = form.querySelector(".answer");
    const answer = await answerFor(place, form.action, questions.get(form));
    if (!answer) return;
    place.replaceChildren(answer.content);
    form.elements.subject.setAttribute("aria-invalid", !answer.ok);
  }

  // A text that is cut starts at its end, beside the mark. After a redraw, each stays as the reader left it.
  async function showText() {
    const place = extras.querySelector(".cell-text");
    const answer = await answerFor(place, live.dataset.text, cell);
    if (!answer) return;
    const before = new Map();
    for (const part of place.querySelectorAll("[data-part]")) {
      before.set(part.dataset.part, { open: part.open, top: part.querySelector("pre").scrollTop });
    }
    place.replaceChildren(answer.content);
    for (const part of place.querySelectorAll("[data-part]")) {
      const text = part.querySelector("pre");
      const atFirst = { open: true, top: text.matches(".is-cut") ? text.scrollHeight : 0 };
      const { open, top } = before.get(part.dataset.part) ?? atFirst;
      text.scrollTop = top;
      part.open = open;
    }
  }

  document.addEventListener("cell-open", ({ detail }) => {
    const opened = { folder: JSON.stringify(detail.folder), target: detail.target };
    if (opened.folder !== cell?.folder || opened.target !== cell?.target) {
      cell = opened;
      extras = document.getElementById("cell-extras").content.firstElementChild.cloneNode(true);
    }
    detail.body.append(extras);
    showText();
    answerWhy(extras.querySelector(".why"));
  });

  document.addEventListener("submit", (event) => {
    const form = event.target;
    if (!form.matches(".why")) return;
    event.preventDefault();
    questions.set(form, { ...Object.fromEntries(new FormData(form)), ...(extras?.contains(form) ? cell : {}) });
    answerWhy(form);
  });

  function redraw(html) {
    const focused = document.activeElement;
    const scrolled = [document.getElementById("map-panel"), ...live.querySelectorAll("pre")].filter(Boolean);
    const tops = scrolled.map((element) => element.scrollTop);
    const again = (element) => (element.isConnected ? element : document.getElementById(element.id));
    live.replaceChildren(parse(html));
    if (document.getElementById("map")) contextMap.refresh();
    again(focused)?.focus({ preventScroll: true });
    scrolled.forEach((element, index) => again(element)?.scrollTo(0, tops[index]));
    answerWhy(document.querySelector(".asking .why"));
  }

  // Redraws the map if the files have changed. Returns whether the app answered.
  async function isFollowing() {
    const version = live.firstElementChild.dataset.version;
    const response = await ask(live.dataset.map, { version }).catch(() => null);
    if (response?.status === 200) redraw(await response.text());
    return Boolean(response?.ok);
  }

  async function poll() {
    try {
      if (document.hidden) return;
      const isLost = !(await isFollowing());
      const words = isLost ? `Not live. ${NO_ANSWER}` : following;
      if (status.textContent !== words) status.textContent = words;
      status.classList.toggle("is-lost", isLost);
    } finally {
      setTimeout(poll, POLL_MILLISECONDS);
    }
  }

  setTimeout(poll, POLL_MILLISECONDS);
})();
