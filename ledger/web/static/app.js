// Keys, and the inbox's new arrivals. Every page works without this.

const rows = () => [...document.querySelectorAll("[data-row]")];

function move(step) {
  const all = rows();
  all[Math.min(Math.max(all.indexOf(document.activeElement) + step, 0), all.length - 1)]?.focus();
}

function hint(form, text) {
  const line = form.querySelector("[data-hint]");
  if (line) line.textContent = text;
}

// A key only moves the focus, so that stray typing can decide nothing.
function press(target) {
  if (target.matches("a")) return target.click();
  if (target.matches("button")) return (keyed = target).focus();
  target.parentElement.open = true;
  target.parentElement.querySelector("select").focus();
}

// A button that is pressed before there is a reason waits for one.
document.addEventListener("click", ({ target }) => {
  const button = target.closest("form[data-records] button[data-key]");
  if (!button || button.form.querySelector(":invalid") === null) return;
  document.querySelector(".chosen")?.classList.remove("chosen");
  button.classList.add("chosen");
  hint(button.form, `${button.firstChild.textContent.trim()}: give the reason, then Ctrl+Enter. Escape goes back.`);
});

function unchoose(selector) {
  const chosen = document.querySelector(selector);
  chosen?.classList.remove("chosen");
  if (chosen) hint(chosen.form, "Nothing is chosen.");
}

// Whoever says what is to be redone no longer means to accept.
document.addEventListener("input", ({ target }) => target.closest("fieldset") && unchoose(".chosen:not([value=rework])"));

let keyed = null;
document.addEventListener("keydown", (event) => {
  const field = event.target.closest("input, select, textarea");
  const isControl = event.ctrlKey || event.metaKey;
  if (event.isComposing) return;
  if (event.repeat && !field && !"jk".includes(event.key)) return event.key === "Enter" && event.preventDefault();
  if (event.key === "Enter" && isControl) {
    const form = event.target.closest("form[data-records]");
    const button = field ? form?.querySelector(".chosen, [data-only]") : form && event.target.closest("button");
    if (!button) return;
    form.requestSubmit(button);
  } else if (event.key === "Escape") {
    unchoose(".chosen");
    field?.blur();
  } else if (field || isControl || event.altKey || event.key.length > 1) {
    return;
  } else if (event.key === "j" || event.key === "k") {
    move(event.key === "j" ? 1 : -1);
  } else {
    const target = [...document.querySelectorAll("[data-key]")].find((one) => one.dataset.key === event.key);
    if (target) press(target);
    else if (event.target === keyed) keyed.blur();
    else return;
  }
  event.preventDefault();
});

// What is typed in one form outlasts the sending of another, and a reload.
const draftKey = (area) => `${new URLSearchParams(location.search).get("id")}\n${area.name}`;
for (const area of document.querySelectorAll("textarea[name=reason], textarea[name=note]")) {
  area.value ||= sessionStorage.getItem(draftKey(area)) ?? "";
  area.addEventListener("input", () => sessionStorage.setItem(draftKey(area), area.value));
  area.form.addEventListener("submit", () => sessionStorage.removeItem(draftKey(area)));
}

// The server takes a repeat for what it is. This only keeps a second click from cancelling the first one's answer.
let sentAt = -Infinity;
document.addEventListener("submit", (event) => {
  if (!event.target.matches("[data-records]")) return;
  if (event.timeStamp - sentAt < 2000) return event.preventDefault();
  sentAt = event.timeStamp;
});

const live = document.getElementById("live");
let shown = null;

async function refresh() {
  const response = await fetch(live.dataset.source, { signal: AbortSignal.timeout(10000) }).catch(() => null);
  const html = response?.ok ? await response.text().catch(() => null) : null;
  document.getElementById("stale").hidden = html !== null;
  if (html === null || html === shown) return;
  const known = new Set(rows().map((row) => row.href));
  const focused = live.contains(document.activeElement) && document.activeElement.href;
  live.replaceChildren(...new DOMParser().parseFromString((shown = html), "text/html").body.childNodes);
  [...live.querySelectorAll("a")].find((link) => link.href === focused)?.focus({ preventScroll: true });
  const added = rows().filter((row) => !known.has(row.href)).length;
  if (added) document.getElementById("news").textContent = `${added} new in the inbox.`;
}

async function keepFresh() {
  if (!document.hidden) await refresh();
  setTimeout(keepFresh, 3000);
}

if (live) setTimeout(keepFresh, 3000);
