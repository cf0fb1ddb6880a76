// Everything works without this file. It fetches the same pages that links would, and swaps parts in.
"use strict";

const notice = document.querySelector("#notice");

function announce(text) {
  if (notice.textContent !== text) notice.textContent = text;
}

const clock = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

function showLocalTimes(page) {
  for (const time of page.querySelectorAll("time")) time.textContent = clock.format(new Date(time.dateTime));
}
showLocalTimes(document);

// Null if the request was given up, or the server is gone.
async function load(url, signal) {
  try {
    const response = await fetch(url, { signal });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const problem = page.querySelector("[data-problem]")?.textContent;
    if (response.status === 401) announce("The server was started again. Reload this page to sign in.");
    else announce(response.status >= 500 ? `What you see may be out of date: ${problem ?? "the server failed"}` : "");
    showLocalTimes(page);
    return page.querySelector("main") && { page, url: response.url };
  } catch (error) {
    if (error.name !== "AbortError") {
      announce("The server does not answer, so what you see may be out of date. Start it again with “sitewalk serve”.");
    }
    return null;
  }
}

// Changes only what differs, so that the focus and a selection stay where they are.
function update(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeName !== fresh.nodeName || !old.attributes) return old.replaceWith(fresh);
  if (old.matches("details")) fresh.open = old.open;
  for (const { name } of [...old.attributes]) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) old.setAttribute(name, value);
  const [olds, news] = [[...old.childNodes], [...fresh.childNodes]];
  news.forEach((node, at) => (olds[at] ? update(olds[at], node) : old.append(node)));
  olds.slice(news.length).forEach((node) => node.remove());
}

// Results as you type. Clearing the box brings back the view that the search began from.
const box = document.querySelector("input[name=q]");
const shown = location.pathname + location.search;
const isSearch = location.pathname === box?.form.getAttribute("action");
let typing, searching, pushed = isSearch;

function searchAfter(delay) {
  clearTimeout(typing);
  searching?.abort();
  typing = setTimeout(showResults, delay);
}

box?.addEventListener("input", () => searchAfter(120));
box?.form.addEventListener("submit", (event) => {
  if (!box.form.contains(document.activeElement)) return; // a filter: load the page as usual
  event.preventDefault();
  box.focus();
  box.setSelectionRange(box.value.length, box.value.length);
  searchAfter(0);
});

async function showResults() {
  const fields = [...new FormData(box.form)].filter(([, value]) => value.trim());
  const wanted = fields.length || isSearch || shown.includes("q=");
  searching = new AbortController();
  const loaded = await load(wanted ? `${box.form.action}?${new URLSearchParams(fields)}` : shown, searching.signal);
  if (!loaded) return;
  for (const part of ["main", "header .tabs"]) {
    document.querySelector(part).replaceWith(loaded.page.querySelector(part));
  }
  document.title = loaded.page.title;
  history[pushed ? "replaceState" : "pushState"](null, "", loaded.url);
  pushed = true;
  current = location.pathname + location.search;
}

let current = shown;
addEventListener("popstate", () => {
  if (current !== location.pathname + location.search) location.reload();
});

// Going back must not bring back what was typed for the next page.
addEventListener("pageshow", (event) => {
  if (event.persisted) document.querySelectorAll("main form").forEach((form) => form.reset());
});

addEventListener("keydown", (event) => {
  if (!box || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "/" && !event.target.matches("input, textarea")) {
    event.preventDefault();
    box.focus();
    box.select();
  } else if (event.key === " " && event.target === box && !box.value) {
    event.preventDefault();
    box.blur();
    scrollBy(0, (event.shiftKey ? -0.85 : 0.85) * innerHeight);
  }
});

// A part with `data-live` follows the server. The value is how many milliseconds to wait.
async function refresh() {
  if (!document.hidden && document.querySelector("[data-live]")) {
    const page = (await load(location.href))?.page;
    const [live, fresh] = [document, page].map((each) => each?.querySelector("[data-live]"));
    if (live && fresh) {
      const href = live.contains(document.activeElement) && document.activeElement.getAttribute("href");
      update(live, fresh);
      update(document.querySelector(".brand"), page.querySelector(".brand"));
      document.title = page.title;
      if (href && document.activeElement.getAttribute("href") !== href) { // a new row moved it
        live.querySelector(`[href="${CSS.escape(href)}"]`)?.focus({ preventScroll: true });
      }
    }
  }
  refreshLater();
}

function refreshLater() {
  setTimeout(refresh, document.querySelector("[data-live]")?.dataset.live ?? 1000);
}
refreshLater();

// A folder of the tree opens in place.
document.addEventListener("toggle", async ({ target }) => {
  if (!target.open || !target.dataset.folder) return;
  const branches = (await load(target.dataset.folder))?.page.querySelector(".tree");
  if (branches) {
    target.querySelector(".tree").replaceWith(branches);
    delete target.dataset.folder;
  }
}, true);
