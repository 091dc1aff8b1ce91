// The browser's accelerometer, the same on every phone.
import { steadyNow } from "./clock.js";

const SMALLEST_STEP_S = 0.001; // some browsers round their stamps, so that two events share one
const LONGEST_DELAY_S = 5;

// Every browser on iOS is Safari underneath, and an iPad calls itself a Mac.
const IS_APPLE = /iPhone|iPad|iPod|Macintosh/.test(navigator.userAgent);
const IS_WEBKIT = IS_APPLE && !/Chrome\/|Firefox\//.test(navigator.userAgent);
const SIGN = IS_WEBKIT ? -1 : 1; // lying face up, z is +9.8

/** Gives "granted", "insecure", "no sensor", "refused" or "needs a tap". Call it first in a tap. */
export async function askForMotion() {
  if (!isSecureContext) return "insecure";
  if (!window.DeviceMotionEvent) return "no sensor";
  try {
    const answer = (await DeviceMotionEvent.requestPermission?.()) ?? "granted";
    if (answer === "prompt") return "needs a tap";
    return answer === "granted" ? answer : "refused";
  } catch {
    return "needs a tap";
  }
}

/** Give `take` each sample's time on the steady clock and its m/s², until `signal` aborts. */
export function listenToMotion(take, signal) {
  let last = Number.NEGATIVE_INFINITY;

  function onMotion(event) {
    const { x, y, z } = event.accelerationIncludingGravity ?? {};
    if (![x, y, z].every(Number.isFinite)) return;
    last = Math.max(timeOf(event), last + SMALLEST_STEP_S);
    take(last, [SIGN * x, SIGN * y, SIGN * z]);
  }

  addEventListener("devicemotion", onMotion, { signal });
}

/** Never from `interval`, which Safari gives in seconds, Chrome in ms, and Firefox wrongly. */
function timeOf(event) {
  const stamp = event.timeStamp / 1000;
  const now = steadyNow();
  // After a sleep, events may be stamped by a clock that did not stop with the page's.
  return Math.abs(now - stamp) < LONGEST_DELAY_S ? stamp : now;
}
