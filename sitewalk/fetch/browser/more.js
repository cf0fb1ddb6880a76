// Scrolling and clicking for more, in a world out of the page's reach.
globalThis.more = (() => {
  const MAX_STEPS = 100;
  const ROWS = "tr, li, article, [role=row], [role=listitem]";
  const NO_CONTENT = "script, style, noscript, button, select, [role=button]";
  // A row is kept if this share of its text is gone. Less is a list that was drawn again.
  const LEAST_LOST = 0.2;
  const links = new Map(), everSeen = new Set(), leadAway = new Set(), takenAway = [];
  let spent = new WeakSet(), clicked = null, size = 0, most = 0, known = 0;
  // Of the click that is under way.
  let earlier = null, markup = "", textBefore = "", sizeBefore = 0, rowsBefore = 0, hasLeft = false;

  const frame = () => new Promise((wake) => {
    requestAnimationFrame(() => setTimeout(wake));
    setTimeout(wake, 250);
  });
  const noteLinks = () => {
    for (const link of document.links) if (!links.has(link.href)) links.set(link.href, link.text);
  };
  const scrolls = (element) =>
    element.clientHeight > 100 &&
    element.scrollHeight > element.clientHeight + 1 &&
    /auto|scroll/.test(getComputedStyle(element).overflowY);

  const nodesOf = (root) => {
    const nodes = [root], walker = document.createTreeWalker(root);
    while (walker.nextNode()) nodes.push(walker.currentNode);
    return nodes;
  };
  const isContent = (node) =>
    node.nodeType === Node.TEXT_NODE && node.data.trim() && !node.parentElement.closest(NO_CONTENT);
  const textsOf = (root) => nodesOf(root).filter(isContent).map((node) => node.data.trim());

  // A copy of the page before a click, and the live node that each node of it stands for.
  const copyPage = () => {
    const copy = document.implementation.createHTMLDocument("").importNode(document.body, true);
    const live = nodesOf(document.body);
    return new Map(nodesOf(copy).map((node, index) => [node, live[index]]));
  };

  const isLike = (one, other) => other?.tagName === one.tagName && other.className === one.className;
  const hasTwin = (each) =>
    isLike(each, each.previousElementSibling) || isLike(each, each.nextElementSibling);

  // The most that was removed around a text, or else the row in which it was overwritten.
  const rowOf = (text) => {
    let removed = null, row = text.parentElement;
    for (; row && !earlier.get(row).isConnected; row = row.parentElement) removed = row;
    if (removed) return removed;
    if (row.closest(ROWS)) return row.closest(ROWS);
    while (row && !hasTwin(row)) row = row.parentElement;
    return row;
  };

  const keepLostRows = (present) => {
    const lost = [...earlier.keys()].filter((node) => isContent(node) && !present.has(node.data.trim()));
    const rows = new Set(lost.map(rowOf));
    for (const row of rows) {
      const live = earlier.get(row);
      const isControl = live && (clicked.contains(live) || (live.isConnected && live.contains(clicked)));
      if (!row?.parentElement || isControl) continue;
      takenAway.push({ row, parent: earlier.get(row.parentElement) });
    }
  };

  const restoreRows = () => {
    const present = new Set(textsOf(document.body)), restored = new Set(), firsts = new Map();
    const length = (texts) => texts.join("").length;
    for (const { row, parent } of takenAway) {
      const texts = textsOf(row), lost = texts.filter((text) => !present.has(text));
      if (restored.has(row.textContent) || length(lost) < LEAST_LOST * length(texts)) continue;
      restored.add(row.textContent);
      for (const script of row.querySelectorAll("script")) script.remove();
      const holder = parent.isConnected ? parent : document.querySelector(parent.localName) ?? document.body;
      if (!firsts.has(holder)) firsts.set(holder, [...holder.children].find((each) => isLike(row, each)));
      holder.insertBefore(row, firsts.get(holder) ?? null);
    }
    return restored.size;
  };

  // A click that opens another page of the app is a link. The tab stays, and the crawl follows it.
  // A new query is the same page, as a pager's is.
  const pageOf = (url) => url.replace(/\?[^#]*/g, "").replace(/#(?!!?\/).*|#!?\/$/, "");
  globalThis.navigation?.addEventListener("navigate", (event) => {
    const { url, sameDocument } = event.destination;
    if (!clicked || !sameDocument || event.navigationType !== "push") return;
    if (pageOf(url) === pageOf(location.href)) return;
    event.preventDefault();
    links.set(url, clicked.textContent);
    hasLeft = true;
    // At once, so that an app which draws later has nothing to draw.
    queueMicrotask(() => document.body.textContent === textBefore && callRouterBack());
  });

  // A router may show the other page all the same. This tells it where the tab still is.
  const callRouterBack = () => dispatchEvent(new PopStateEvent("popstate", { state: history.state }));

  return {
    // Whether the page has more than it ever had. A clock that ticks is not more.
    grew() {
      noteLinks();
      const root = document.documentElement, present = new Set(textsOf(document.body ?? root));
      const fresh = [...present].filter((text) => !everSeen.has(text));
      for (const text of fresh) everSeen.add(text);
      const hasNewRows = !!clicked && (fresh.length > 2 || fresh.some((text) => /\p{L}{3}/u.test(text)));
      const rows = takenAway.length;
      if (clicked && (fresh.length || links.size > known)) keepLostRows(present);
      size = 10 * root.querySelectorAll("*").length + root.textContent.length;
      const grew = size > most + 9 || links.size > known || (hasNewRows && takenAway.length > rows);
      [most, known] = [Math.max(most, size), links.size];
      return grew;
    },

    // A screen at a time, since what is passed over may never load.
    async scroll(screensBack) {
      const boxes = [...document.querySelectorAll("body, body *")].filter(scrolls);
      for (const box of [document.scrollingElement ?? document.documentElement, ...boxes]) {
        const height = Math.min(box.clientHeight, innerHeight);
        // At least a pixel, so that there is a move even at the end.
        box.scrollBy({ top: -1 - screensBack * height, behavior: "instant" });
        for (let step = 0, before = -1; box.scrollTop > before; step++) {
          if (step === MAX_STEPS) return false;
          before = box.scrollTop;
          box.scrollBy({ top: height, behavior: "instant" });
          await frame();
          noteLinks();
        }
      }
      dispatchEvent(new Event("scroll")); // a page that is shorter than the window has none
      return true;
    },

    // "none" if there was nothing to click, "link" if it did no more than a link does, or "clicked".
    async click(selector) {
      const usable = (each) =>
        !spent.has(each) && !each.disabled && each.checkVisibility() && !leadAway.has(each.outerHTML);
      let target;
      try {
        target = [...document.querySelectorAll(selector)].find(usable);
      } catch {
        return null; // it is no selector
      }
      if (!target) return "none";
      textBefore = document.body.textContent;
      clicked = target;
      earlier = copyPage();
      markup = target.outerHTML;
      sizeBefore = size;
      rowsBefore = takenAway.length;
      hasLeft = false;
      if (target instanceof HTMLElement) target.click();
      else target.dispatchEvent(new MouseEvent("click", { bubbles: true, cancelable: true }));
      await frame();
      if (!hasLeft || document.body.textContent !== textBefore) return "clicked";
      leadAway.add(markup).add(target.outerHTML);
      known = links.size;
      clicked = null;
      return "link";
    },

    // Ends a click. One that brought nothing is not made again. Returns whether the page must settle.
    endClick(broughtMore) {
      const target = clicked;
      clicked = null;
      if (hasLeft && !target.isConnected) {
        leadAway.add(markup);
        takenAway.length = rowsBefore;
        callRouterBack();
        return true;
      }
      if (broughtMore) return false;
      spent.add(target);
      if (size < sizeBefore - 9) target.click(); // it has become "show less"
      return false;
    },

    forgive() {
      spent = new WeakSet();
    },

    // Puts back the rows and the links that the page has taken away, and counts them.
    restore() {
      const rows = restoreRows();
      for (const link of document.links) links.delete(link.href);
      for (const [href, text] of links) {
        document.body.append(Object.assign(document.createElement("a"), { href, text, hidden: true }));
      }
      return { restored_rows: rows, restored_links: links.size };
    },
  };
})();
