// A page finds the storage that its session started with, whatever the page before it left there.
(items) => {
  if (window !== top) return;
  window.name = "";
  try {
    sessionStorage.clear();
    localStorage.clear();
    for (const [name, value] of items) localStorage.setItem(name, value);
  } catch {} // a sandboxed page has no storage
}
