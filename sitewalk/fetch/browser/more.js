// Scrolling and clicking for more, in a world out of the page's reach.
globalThis.more = (() => {
  const MAX_STEPS = 100;
  const links = new Map();
  let spent = new WeakSet(), clicked = null, size = 0, most = 0, known = 0;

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

  return {
    // Whether the page has more than it ever had. A clock that ticks is not more.
    grew() {
      noteLinks();
      const before = size, root = document.documentElement;
      size = 10 * root.querySelectorAll("*").length + root.textContent.length;
      const grew = size > most + 9 || links.size > known;
      [most, known] = [Math.max(most, size), links.size];
      if (clicked && !grew) {
        spent.add(clicked);
        if (size < before - 9) clicked.click(); // it has become "show less"
      }
      clicked = null;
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

    // Whether there was anything to click.
    click(selector) {
      const usable = (each) => !spent.has(each) && !each.disabled && each.checkVisibility();
      clicked = [...document.querySelectorAll(selector)].find(usable);
      if (clicked instanceof HTMLElement) clicked.click();
      else clicked?.dispatchEvent(new MouseEvent("click", { bubbles: true, cancelable: true }));
      return !!clicked;
    },

    forgive() {
      spent = new WeakSet();
    },

    // Puts back the links that the page has taken away, and says how many there were.
    restore() {
      for (const link of document.links) links.delete(link.href);
      for (const [href, text] of links) {
        document.body.append(Object.assign(document.createElement("a"), { href, text, hidden: true }));
      }
      return links.size;
    },
  };
})();
