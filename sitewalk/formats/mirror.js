// Runs first in a mirror's pages. A script that builds a URL such as /load.php?x=1 would look for it
// at the root of the disk, so this gives it the mirror's copy, if there is one.
(copies) => {
  const here = document.currentScript.src;
  const page = document.currentScript.dataset.page;

  const relinked = (href) => {
    if (typeof href !== "string" || !URL.canParse(href, page)) return href;
    const url = new URL(href, page).href;
    return Object.hasOwn(copies, url) ? new URL(copies[url], here).href : href;
  };

  for (const [type, name] of [
    [HTMLScriptElement, "src"],
    [HTMLImageElement, "src"],
    [HTMLLinkElement, "href"],
  ]) {
    const property = Object.getOwnPropertyDescriptor(type.prototype, name);
    Object.defineProperty(type.prototype, name, {
      ...property,
      set(href) {
        property.set.call(this, relinked(href));
      },
    });
    type.prototype.setAttribute = function (attribute, value) {
      const given = attribute === name ? relinked(value) : value;
      Element.prototype.setAttribute.call(this, attribute, given);
    };
  }
}
