// The service's UTC, in seconds, kept on the page's steady clock. The phone's own may be wrong.
import { keep, kept } from "./kept.js";

const ERROR_NAME = "clock error";
const SLEW = 0.005; // seconds of correction in each second
const MOST_SLEWED_S = 2; // a larger error means that a clock has been set
const SHORTEST_SLEEP_S = 0.05;

const keptError = kept(ERROR_NAME);
let isSet = keptError !== null;
let anchor = phoneOrigin();
// The UTC of the steady clock's zero. It was `from` at `since`, and moves slowly to `to`.
let origin = fixedAt(anchor - (keptError ?? 0));

/** The steady clock, which is that of `event.timeStamp`. */
export function steadyNow() {
  return performance.now() / 1000;
}

export function utcOf(steady) {
  return steady + originAt(steady);
}

export function utcNow() {
  return utcOf(steadyNow());
}

/** Whether the service has ever told this browser the time. */
export function isClockSet() {
  return isSet;
}

/** How far the phone's own clock is ahead. */
export function phoneError() {
  return Date.now() / 1000 - utcNow();
}

/**
 * The service's clock read `utc` at some moment between the steady time `asked` and now.
 * The page's moves no further than that proves it wrong, so a slow reply does no harm.
 */
export function setClock(utc, asked) {
  const now = steadyNow();
  const earliest = utc - now;
  const latest = utc - asked;
  const from = originAt(now);
  const to = Math.min(Math.max(origin.to, earliest), latest);
  if (isSet && Math.abs(to - from) <= MOST_SLEWED_S) {
    origin = { from, to, since: now };
  } else {
    origin = fixedAt(earliest);
  }
  isSet = true;
  anchor = phoneOrigin();
  keep(ERROR_NAME, phoneError());
}

function originAt(steady) {
  const { from, to, since } = origin;
  const reach = SLEW * Math.max(steady - since, 0);
  return Math.min(Math.max(to, from - reach), from + reach);
}

function fixedAt(utc) {
  return { from: utc, to: utc, since: 0 };
}

function phoneOrigin() {
  return Date.now() / 1000 - steadyNow();
}

/** The steady clock may stand still while a phone sleeps, and the phone's own does not. */
function allowForSleep() {
  const slept = phoneOrigin() - anchor;
  anchor += slept;
  if (document.hidden || slept < SHORTEST_SLEEP_S) return;
  origin = { ...origin, from: origin.from + slept, to: origin.to + slept };
}

document.addEventListener("visibilitychange", allowForSleep);
