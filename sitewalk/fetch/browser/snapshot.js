// The page as HTML, cut at `limit` characters. It runs in a world of its own, out of the page's
// reach, and works on a copy in a document that loads and runs nothing.
(limit, destination) => {
  const inert = document.implementation.createHTMLDocument("");

  const UNDRAWN = "head, script, style, link, meta, title, base, template, option, area, source";
  const BLOCKS = "address, article, aside, blockquote, body, dd, details, div, dl, dt, figure, " +
    "footer, form, h1, h2, h3, h4, h5, h6, header, li, main, nav, ol, p, pre, section, table, " +
    "tbody, td, th, thead, tr, ul";
  const LOOKS_HIDDEN = "[hidden], [class*=hidden], .d-none, [style*=none], dialog";

  // What is drawn in a node: its shadow root, or what a slot was given.
  const drawnChildren = (node) => {
    if (node.shadowRoot) return node.shadowRoot.childNodes;
    const assigned = node.localName === "slot" ? node.assignedNodes?.() : null;
    return assigned?.length ? assigned : node.childNodes;
  };

  // Computed styles are noted as custom properties, which the text walk reads and a browser does
  // not act on. So a saved page still follows its own style sheets.
  const note = (copy, name, value) => {
    const own = copy.getAttribute("style");
    copy.setAttribute("style", `${own ? `${own};` : ""}--shown-${name}:${value}`);
  };

  // Returns the element's visibility, or null if nothing in it is drawn.
  const noteStyle = (element, copy, around) => {
    if (around === null || element.namespaceURI !== document.body?.namespaceURI) return null;
    if (element.matches(UNDRAWN)) return null;
    const { display, visibility } = element.ownerDocument.defaultView.getComputedStyle(element);
    const isSurprise = display === "none" || element.matches(LOOKS_HIDDEN) ||
      (!/^(inline|contents|ruby)/.test(display) && !element.matches(BLOCKS));
    if (isSurprise) note(copy, "display", display);
    if (visibility !== around) note(copy, "visibility", visibility);
    return display === "none" ? null : visibility;
  };

  const copyOf = (node, around) => {
    const copy = inert.importNode(node, node.localName === "template");
    if (node.nodeType !== Node.ELEMENT_NODE) return copy;
    const visibility = noteStyle(node, copy, around);
    for (const child of drawnChildren(node)) {
      copy.append(copyOf(child, visibility));
      const framed = child.matches?.("iframe[srcdoc]") && child.contentDocument?.body;
      if (!framed) continue;
      copy.lastChild.removeAttribute("srcdoc"); // its scripts have run, so this is more than that
      const content = copy.appendChild(inert.createElement("div"));
      content.append(...copyOf(framed, child.checkVisibility() ? visibility : null).childNodes);
      if (!child.checkVisibility()) note(content, "display", "none");
    }
    if (node.shadowRoot) copy.append(...unslotted(node));
    return copy;
  };

  // A host's children that no slot shows. Their links still count.
  const unslotted = (host) =>
    [...host.children].filter((child) => !child.assignedSlot).map((child) => {
      const copy = copyOf(child, null);
      note(copy, "display", "none");
      return copy;
    });

  if (!document.documentElement) return "";
  const root = copyOf(document.documentElement, "visible");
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
