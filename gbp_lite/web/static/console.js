// Every page works without this. It keeps them up to date, and completes names.
"use strict";

const PULSE_MS = 2000;
const PATIENCE_MS = 400;
const ANSWER_MS = 15000;
const TYPING_MS = 120;

const settings = document.body.dataset;
const byId = (id) => document.getElementById(id);
const pause = byId("pause");
const lastSent = new Map();
let isPaused = false;
let refreshedAt = Date.now();

// The bar shows only if something takes long enough to be noticed.
function showProgress() {
  const timer = setTimeout(() => (byId("progress").hidden = false), PATIENCE_MS);
  return () => {
    clearTimeout(timer);
    byId("progress").hidden = true;
  };
}

async function load(url) {
  const done = showProgress();
  try {
    const response = await fetch(url, { signal: AbortSignal.timeout(ANSWER_MS) });
    if (response.status >= 500) throw new Error(response.statusText);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    return { page, ok: response.ok };
  } finally {
    done();
  }
}

// Swaps in a part of a page, and keeps the reader's place in it.
function replace(id, page) {
  const [old, fresh] = [byId(id), page.getElementById(id)];
  if (lastSent.get(id) === fresh.outerHTML) return;
  lastSent.set(id, fresh.outerHTML);
  const stops = (part) => [part, ...part.querySelectorAll("a, summary, [tabindex]")];
  const key = (it) => `${it.getAttribute("href")} ${it.textContent}`.slice(0, 200);
  const focused = document.activeElement;
  const position = stops(old).indexOf(focused);
  const offsets = [...old.querySelectorAll(".scroll")].map((it) => it.scrollLeft);
  for (const details of fresh.querySelectorAll("details[id]")) {
    details.open = byId(details.id)?.open ?? details.open;
  }
  old.replaceWith(fresh);
  fresh.querySelectorAll(".scroll").forEach((it, at) => (it.scrollLeft = offsets[at] ?? 0));
  if (position >= 0) {
    const same = [stops(fresh)[position], ...stops(fresh)].find(
      (it) => it && key(it) === key(focused),
    );
    (same ?? stops(fresh)[position])?.focus({ preventScroll: true });
  }
}

function isDue() {
  if (isPaused) return false;
  if (byId("alerts").dataset.version !== byId("live").dataset.version) return true;
  const seconds = Number(settings.refresh);
  const isSelecting = !getSelection().isCollapsed;
  return seconds > 0 && !isSelecting && Date.now() - refreshedAt >= seconds * 1000;
}

async function update() {
  const pulse = await load(settings.pulse);
  // The login has expired, or the project is gone. The server will say which.
  if (!pulse.ok) return location.reload();
  const { project } = pulse.page.getElementById("alerts").dataset;
  if (project !== byId("alerts").dataset.project) return location.reload();
  replace("health", pulse.page);
  replace("alerts", pulse.page);
  if (!isDue()) return;
  const began = Date.now();
  const { page } = await load(location.href);
  // A page that is slow to make is asked for less often.
  refreshedAt = began + 5 * (Date.now() - began) - PULSE_MS / 2;
  if (page.body.dataset.page !== settings.page) return location.reload();
  replace("live", page);
}

async function keepUp() {
  if (!document.hidden) {
    const isOffline = await update().then(() => false, () => true);
    byId("offline").hidden = !isOffline;
    // It must not go on saying that all is well.
    byId("health").hidden = isOffline;
  }
  setTimeout(keepUp, PULSE_MS);
}

async function complete(input) {
  const [url, text] = [new URL(settings.complete, location), input.value];
  url.searchParams.set("q", text);
  url.searchParams.set("among", input.dataset.among);
  const response = await fetch(url);
  if (!response.ok || input.value !== text) return;
  const { ends } = await response.json();
  input.list.replaceChildren(...ends.map((end) => new Option(end.kind, end.text)));
}

for (const input of document.querySelectorAll("input[data-among]")) {
  let timer;
  const soon = () => {
    clearTimeout(timer);
    // A field without completion still works.
    timer = setTimeout(() => complete(input).catch(() => {}), TYPING_MS);
  };
  input.addEventListener("input", soon);
  input.addEventListener("focus", soon);
}

// An address is easier to share without its empty parameters.
document.addEventListener("formdata", ({ formData }) => {
  for (const [name, value] of [...formData]) if (!value) formData.delete(name);
});

if (pause) {
  byId("pace").hidden = false;
  pause.addEventListener("click", () => {
    isPaused = !isPaused;
    pause.textContent = isPaused ? "Resume" : "Pause";
    pause.previousElementSibling.textContent = isPaused ? "Paused" : "Live";
    pause.previousElementSibling.className = isPaused ? "badge none" : "badge live";
  });
}

let stopProgress = () => {};
addEventListener("beforeunload", () => (stopProgress = showProgress()));
addEventListener("pageshow", () => stopProgress());

if (settings.pulse) {
  for (const id of ["health", "alerts", "live"]) lastSent.set(id, byId(id).outerHTML);
  setTimeout(keepUp, PULSE_MS);
}
