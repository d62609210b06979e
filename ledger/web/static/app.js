// Keys, and the inbox's new arrivals. Every page works without this.

const rows = () => [...document.querySelectorAll("[data-row]")];

function move(step) {
  const all = rows();
  all[Math.min(Math.max(all.indexOf(document.activeElement) + step, 0), all.length - 1)]?.focus();
}

// A key only chooses a button. Nothing is recorded until Ctrl+Enter.
function choose(button) {
  for (const other of button.form.querySelectorAll(".chosen")) other.classList.remove("chosen");
  button.classList.add("chosen");
  const hint = button.form.querySelector("[data-hint]");
  if (hint) hint.textContent = `${button.firstChild.textContent.trim()}: press Ctrl+Enter to record it, or Escape to go back.`;
  button.form.querySelector("textarea").focus();
}

function press(target) {
  if (target.matches("button")) return choose(target);
  if (!target.matches("summary")) return target.click();
  target.parentElement.open = true;
  target.parentElement.querySelector("select").focus();
}

document.addEventListener("keydown", (event) => {
  const field = event.target.closest("input, select, textarea");
  if (event.isComposing || (event.repeat && !"jk".includes(event.key))) return;
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    const form = event.target.closest("form[data-records]");
    const button = form?.querySelector(".chosen, [data-only]");
    if (!button) return;
    form.requestSubmit(button);
  } else if (event.key === "Escape") {
    document.querySelector(".chosen")?.classList.remove("chosen");
    for (const hint of document.querySelectorAll("[data-hint]")) hint.textContent = "Nothing is chosen.";
    field?.blur();
  } else if (field || event.ctrlKey || event.metaKey || event.altKey) {
    return;
  } else if (event.key === "j" || event.key === "k") {
    move(event.key === "j" ? 1 : -1);
  } else {
    const target = [...document.querySelectorAll("[data-key]")].find((one) => one.dataset.key === event.key);
    if (!target) return;
    press(target);
  }
  event.preventDefault();
});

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
