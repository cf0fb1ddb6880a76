// A navigation stops the parser, even if it is then refused, and the rest of the page would be lost.
// So one that starts before the parser is done is cancelled here. Each is noted here too,
// since its request may not have been seen by the time that the page is read.
globalThis.navigation?.addEventListener("navigate", (event) => {
  if (event.destination.sameDocument) return;
  if (document.readyState === "loading") event.preventDefault();
  if (!event.formData && event.downloadRequest === null) destination = event.destination.url;
});
var destination = null;
