// Everything works without this file. It fetches the same pages that links would, and swaps parts in.
"use strict";

async function load(url, signal) {
  const response = await fetch(url, { signal });
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

// Results as you type. Clearing the box brings back the view that the search began from.
const box = document.querySelector("input[name=q]");
const start = box.value ? "/search" : location.pathname + location.search;
let typing, searching, pushed = Boolean(box.value);

box.addEventListener("input", () => {
  clearTimeout(typing);
  searching?.abort();
  typing = setTimeout(showResults, 120);
});

async function showResults() {
  const url = box.value.trim() ? "/search?" + new URLSearchParams({ q: box.value }) : start;
  searching = new AbortController();
  const page = await load(url, searching.signal).catch(() => null);
  if (!page) return;
  for (const part of ["main", "header nav"]) {
    document.querySelector(part).replaceWith(page.querySelector(part));
  }
  document.title = page.title;
  history[pushed ? "replaceState" : "pushState"](null, "", url);
  pushed = true;
}

const shown = location.pathname + location.search;
addEventListener("popstate", () => {
  if (pushed || shown !== location.pathname + location.search) location.reload();
});

addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.target.matches("input")) {
    event.preventDefault();
    box.select();
  }
});

// The overview follows a running crawl.
async function refresh() {
  if (!document.hidden && document.querySelector("[data-live]")) {
    const fresh = (await load("/overview").catch(() => null))?.querySelector("[data-live]");
    const live = document.querySelector("[data-live]");
    if (fresh && live && !fresh.isEqualNode(live)) live.replaceWith(fresh);
  }
  setTimeout(refresh, 1000);
}
setTimeout(refresh, 1000);

// A folder of the tree opens in place.
document.addEventListener("toggle", async ({ target }) => {
  if (!target.open || !target.dataset.folder) return;
  const branches = (await load(target.dataset.folder).catch(() => null))?.querySelector(".tree");
  if (branches) {
    target.querySelector(".tree").replaceWith(branches);
    delete target.dataset.folder;
  }
}, true);
