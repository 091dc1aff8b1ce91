// Keeps the screen on, since a browser measures only while its page shows.

/** Until `signal` aborts. `report` is told whether the browser agrees. */
export function keepAwake(report, signal) {
  let lock;

  async function ask() {
    if (document.hidden) return;
    lock = await navigator.wakeLock?.request("screen").catch(() => null);
    // A battery saver may take it away.
    lock?.addEventListener("release", () => report(document.hidden || signal.aborted));
    if (signal.aborted) lock?.release();
    else report(Boolean(lock));
  }

  function askIfLost() {
    if (!lock || lock.released) ask();
  }

  // A hidden page loses the lock, and Safari may give it only after a touch.
  document.addEventListener("visibilitychange", ask, { signal });
  document.addEventListener("click", askIfLost, { signal });
  signal.addEventListener("abort", () => lock?.release());
  ask();
}
