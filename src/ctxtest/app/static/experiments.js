// Keeps #live up to date while it holds [data-busy], and loads the page anew when the work has ended.
const POLL_MILLISECONDS = 700;
const live = document.getElementById("live");

function showEndsOfLogs() {
  for (const log of live.querySelectorAll(".tail")) log.scrollTop = log.scrollHeight;
}

// Replacing the text would take a log away from someone who has scrolled up in it, or is copying from it.
function isBeingRead() {
  const selection = getSelection();
  const log = document.activeElement.closest(".tail");
  const isScrolledUp = log && log.scrollTop + log.clientHeight < log.scrollHeight - 2;
  return isScrolledUp || (!selection.isCollapsed && live.contains(selection.anchorNode));
}

function show(fresh) {
  const logs = () => [...live.querySelectorAll(".tail")];
  const focused = logs().indexOf(document.activeElement);
  live.replaceChildren(fresh);
  showEndsOfLogs();
  logs()[focused]?.focus({ preventScroll: true });
}

async function refresh() {
  let response, html;
  try {
    response = await fetch(live.dataset.url);
    html = await response.text();
  } catch {
    live.textContent = "The app has ended. Finished runs are kept: start context-test app again to go on.";
    return;
  }
  const fresh = new DOMParser().parseFromString(html, "text/html").querySelector("[data-busy]");
  if (!fresh || response.redirected) {
    location.reload();
    return;
  }
  if (!fresh.isEqualNode(live.firstElementChild) && !isBeingRead()) show(fresh);
  setTimeout(refresh, POLL_MILLISECONDS);
}

if (live?.querySelector("[data-busy]")) {
  showEndsOfLogs();
  setTimeout(refresh, POLL_MILLISECONDS);
}
