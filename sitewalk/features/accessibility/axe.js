// Runs axe-core's rules for WCAG A and AA. Elements of one tag and class are one fault.
async () => {
  const MOST_FAULTS = 200;
  const { violations } = await axe.run(document, {
    runOnly: ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"],
    resultTypes: ["violations"],
    elementRef: true,
    iframes: false,
    preload: false,
  });
  const named = (element) => {
    const first = (element.classList[0] || "").replace(/[-_]*\d.*/, "");
    return first ? `${element.localName}.${first}` : element.localName;
  };
  const kindOf = (element) => {
    const holder = element.classList.length ? null : element.closest("[class]:not(body, html)");
    return holder ? `${named(holder)} ${named(element)}` : named(element);
  };
  const faults = new Map();
  for (const { id, help, nodes } of violations) {
    for (const node of nodes) {
      const element = (node.element ? kindOf(node.element) : "?").slice(0, 100).toWellFormed();
      const html = node.html.replace(/\s+/g, " ").slice(0, 150).toWellFormed();
      const key = `${id} ${element}`;
      if (!faults.has(key)) faults.set(key, { rule: id, help, element, html });
    }
  }
  return [...faults.values()].slice(0, MOST_FAULTS);
}
