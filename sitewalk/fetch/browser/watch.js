// Runs before the page's scripts, in their world, and notes the work that they put off till later.
// With that, `look` can tell that a page is finished without waiting to see whether it goes on.
(() => {
  if (window !== top) return;
  const SHORT_TIMER = 1000, SLOW_TIMER = 5000, TURN = 20, LONGEST_LOOK = 250;
  const { Promise, MutationObserver, setTimeout, clearTimeout, requestAnimationFrame } = window;
  const { requestIdleCallback } = window;
  const { apply, construct } = Reflect;
  const now = performance.now.bind(performance);
  const timers = new Map();
  let activity = 0, usesFrames = false, usesIdleTime = false, unknown = false, stopped = false;

  const after = (holder, name, note) => {
    if (typeof holder?.[name] !== "function") return;
    const noted = (result, given) => (note(result, given), result);
    holder[name] = new Proxy(holder[name], {
      apply: (real, self, given) => noted(apply(real, self, given), given),
      construct: (real, given, kind) => noted(construct(real, given, kind), given),
    });
  };

  for (const [name, repeats] of [["setTimeout", false], ["setInterval", true]]) {
    after(window, name, (id, [, given]) => {
      const delay = Math.max(Number(given) || 0, 4);
      timers.set(id, { short: delay <= SHORT_TIMER, repeats, delay, due: now() + delay });
    });
  }
  for (const name of ["clearTimeout", "clearInterval"]) {
    after(window, name, (_, [id]) => timers.delete(id));
  }
  for (const name of ["requestAnimationFrame", "IntersectionObserver", "ResizeObserver"]) {
    after(window, name, () => { usesFrames = true; activity++; });
  }
  after(window, "requestIdleCallback", () => { usesIdleTime = true; activity++; });
  after(window, "postMessage", () => activity++);
  after(MessagePort.prototype, "postMessage", () => activity++);

  // When these end cannot be seen from here.
  for (const [holder, ...names] of [
    [window, "Worker", "WebSocket", "FileReader", "DecompressionStream", "createImageBitmap"],
    [window.WebAssembly, "compile", "compileStreaming", "instantiate", "instantiateStreaming"],
    [window.IDBFactory?.prototype, "open"],
    [window.CacheStorage?.prototype, "open", "match"],
    [window.StorageManager?.prototype, "getDirectory"],
    [window.LockManager?.prototype, "request"],
    [window.SubtleCrypto?.prototype, "digest", "importKey", "generateKey"],
    [window.Scheduler?.prototype, "postTask", "yield"],
    [Document.prototype, "startViewTransition"],
  ]) {
    for (const name of names) after(holder, name, () => (unknown = true));
  }

  const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));
  const orSoon = (ask) => new Promise((wake) => { ask(wake); setTimeout(wake, LONGEST_LOOK); });
  const isMoving = (animation) =>
    animation.playState === "running" && animation.effect.getComputedTiming().endTime <= SHORT_TIMER;

  // Timers fire in order, so any that was due before this turn began has run when it ends.
  const turn = async () => {
    const before = activity, began = now();
    const changes = new MutationObserver(() => activity++);
    changes.observe(document, { subtree: true, childList: true, characterData: true });
    if (usesFrames) await orSoon(requestAnimationFrame);
    if (usesIdleTime) await orSoon(requestIdleCallback);
    await sleep(TURN);
    changes.disconnect();
    for (const [id, timer] of timers) if (!timer.repeats && timer.due < began) timers.delete(id);
    const waiting = [...timers.values()].filter((timer) => timer.short);
    if (waiting.some((timer) => !timer.repeats)) return "timer";
    const isBusy = activity !== before || waiting.length || document.readyState !== "complete";
    if (isBusy || unknown || document.getAnimations().some(isMoving)) return "unsure";
    return document.body?.innerText.trim() ? "finished" : "unsure";
  };

  const look = async () => {
    if (stopped) return "loading"; // this is still the page before
    const until = now() + LONGEST_LOOK;
    if (document.readyState !== "complete") await orSoon((wake) => addEventListener("load", wake));
    if (document.readyState === "loading") return "loading";
    let state;
    do state = await turn();
    while (state !== "finished" && now() < until);
    return state;
  };

  // Whether a timer that was set since the last `mark` may still bring something.
  let marked = Infinity;
  const mark = () => { marked = now(); };
  const awaitsTimer = () => [...timers.values()].some(({ repeats, delay, due }) =>
    !repeats && delay <= SLOW_TIMER && due > now() && due - delay >= marked);

  // Whether nothing is left that could outlast the page.
  const stop = () => {
    stopped = true;
    for (const id of timers.keys()) clearTimeout(id);
    return !unknown;
  };

  const watcher = Object.freeze({ look, stop, mark, awaitsTimer });
  Object.defineProperty(window, Symbol.for("sitewalk"), { value: watcher });
})();
