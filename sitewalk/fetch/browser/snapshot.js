// The page as HTML, cut at `limit` characters. It runs in a world of its own, out of the page's
// reach, and works on a copy in a document that loads and runs nothing.
(limit, destination) => {
  const inert = document.implementation.createHTMLDocument("");

  // What an open shadow root holds is content like any other, so it goes inside its host.
  const copyOf = (element) => {
    const copy = inert.importNode(element, true);
    const copies = [copy, ...copy.querySelectorAll("*")];
    [element, ...element.querySelectorAll("*")].forEach((original, index) => {
      for (const child of [...(original.shadowRoot?.childNodes ?? [])].reverse()) {
        const isElement = child.nodeType === Node.ELEMENT_NODE;
        copies[index].prepend(isElement ? copyOf(child) : inert.importNode(child));
      }
    });
    return copy;
  };

  if (!document.documentElement) return "";
  const root = copyOf(document.documentElement);
  for (const unseen of root.querySelectorAll("noscript")) unseen.remove();
  for (const meta of root.querySelectorAll("meta[charset]")) meta.setAttribute("charset", "utf-8");
  for (const meta of root.querySelectorAll("meta[http-equiv=content-type i]")) {
    meta.setAttribute("content", "text/html; charset=utf-8");
  }

  // A router may have changed the address, and with it the meaning of relative links.
  const [opened] = performance.getEntriesByType("navigation");
  const here = location.href.split("#")[0];
  if (opened && opened.name.split("#")[0] !== here && !root.querySelector("base[href]")) {
    const base = inert.createElement("base");
    base.setAttribute("href", here);
    (root.querySelector("head") ?? root).prepend(base);
  }

  // Where the page tried to go is one of its links.
  if (destination) {
    const refresh = inert.createElement("meta");
    refresh.setAttribute("http-equiv", "refresh");
    refresh.setAttribute("content", `0; url=${destination}`);
    (root.querySelector("head") ?? root).append(refresh);
  }

  const doctype = document.doctype ? new XMLSerializer().serializeToString(document.doctype) : "";
  return (doctype + root.outerHTML).slice(0, limit).toWellFormed();
}
