// A navigation stops the parser, even if it is then refused, and the rest of the page would be lost.
// So one that starts before the parser is done is noted and cancelled here.
globalThis.navigation?.addEventListener("navigate", (event) => {
  if (document.readyState !== "loading" || event.destination.sameDocument) return;
  event.preventDefault();
  if (!event.formData && event.downloadRequest === null) destination = event.destination.url;
});
var destination = null;
