// Keeps asking the service about one device, and sets the page's clock by its replies.
import { deviceUrl } from "./api.js";
import { setClock, steadyNow } from "./clock.js";
import { exchange } from "./link.js";

const PAUSE_MS = 1000;

/**
 * Give `take` each outcome, with the `device` if there is one, until `signal` aborts.
 * Returns a function that asks at once.
 */
export function follow(name, take, signal) {
  let timer;
  let latestTurn = 0;

  async function ask() {
    clearTimeout(timer);
    latestTurn += 1;
    if (document.hidden || signal.aborted) return;
    const turn = latestTurn;
    const asked = steadyNow();
    const reply = await exchange(deviceUrl(name, "/mode"));
    if (turn !== latestTurn || signal.aborted) return;
    timer = setTimeout(ask, PAUSE_MS);
    const device = reply.outcome === "taken" ? JSON.parse(reply.text) : null;
    if (device) setClock(device.now, asked);
    take({ ...reply, device });
  }

  document.addEventListener("visibilitychange", ask);
  addEventListener("online", ask);
  ask();
  return ask;
}
