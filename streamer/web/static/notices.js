// What the device's own page says about measuring and sending.
import { phoneError } from "./clock.js";
import { duration, timeOfDay } from "./text.js";

const PROBLEMS = {
  insecure: "This page is not secure, so the browser hides the motion sensor. That needs HTTPS.",
  refused:
    "Permission to use the motion sensor was refused. Allow it in this site's settings, " +
    "or on an iPhone quit Safari and open the link again.",
  "no sensor": "This device has no motion sensor, or its browser blocks it. Use a phone.",
  "needs a tap": "Measuring stopped when the page was reloaded. Tap the button to go on.",
  "other tab": "Another tab has taken over the measuring.",
  silent: "The sensor has stopped. Keep this page in front, with the screen on.",
};
const WITHDRAWN =
  "This link was withdrawn. Nothing more is measured or sent, and what waited here is deleted.";

/** Gives `{text, isProblem}`, for what matters most. */
export function noticeOf(sensor, sending) {
  const problem = problemOf(sensor, sending);
  return { text: problem ?? newsOf(sensor, sending), isProblem: Boolean(problem) };
}

function problemOf(sensor, { isWithdrawn, isBehind, queue, trouble }) {
  if (isWithdrawn) return WITHDRAWN;
  if (trouble) return `The service says: ${trouble}`;
  if (Object.hasOwn(PROBLEMS, sensor.state)) return PROBLEMS[sensor.state];
  if (isBehind && queue.hasOverflowed) return "This phone is full: its oldest samples are lost.";
  if (isBehind && queue.isFragile) {
    return "This browser cannot store what waits to be sent. Keep the page open.";
  }
  return null;
}

function newsOf(sensor, { isCutOff, isBehind, since }) {
  const sentences = [];
  if (isBehind) {
    const next = isCutOff ? "kept here, to be sent later" : "being sent";
    sentences.push(`Samples since ${onThePhone(since)} are ${next}.`);
  } else if (isCutOff) {
    sentences.push("No connection. Samples and taps are kept here, and sent later.");
  }
  if (sensor.isOn && sensor.pause) sentences.push(pauseText(sensor.pause));
  return sentences.join(" ") || advice(sensor);
}

function pauseText({ from, to }) {
  const when = `for ${duration(to - from)} at ${onThePhone(from)}`;
  return `Measuring stopped ${when}, while the screen was off or this page was away.`;
}

function onThePhone(utc) {
  return timeOfDay(utc + phoneError());
}

function advice({ isOn, state, staysAwake }) {
  if (!isOn) return "Measure with this phone's motion sensor. It needs no app, and no location.";
  if (state === "starting") return "Waiting for the motion sensor…";
  if (staysAwake) return "Measuring. Keep this page open: it stops if the screen goes off.";
  return "Measuring, but this browser lets the screen go off, which stops it. Turn auto-lock off.";
}
