// The dashboard's list of devices.
import { byId, element, reconcile, setText } from "./dom.js";
import { answerBadge, badge, drawRibbon, isLive } from "./modes.js";
import { count, duration, percent } from "./text.js";

export const PAGE = 100;
const RIBBON_MINUTES = [2, 5, 10, 30];

export function showFleet({ devices, matching, totals, modes }, search) {
  const hasDevices = Object.keys(totals).length > 0;
  byId("empty").hidden = hasDevices;
  byId("search").hidden = !hasDevices;
  byId("list").hidden = !devices.length;
  showTotals(totals, modes, search);
  showRows(devices);
  setText(byId("more"), hasDevices ? footnote(devices.length, matching) : "");
}

function footnote(shown, matching) {
  if (!matching) return "No device matches.";
  if (matching <= shown) return "";
  return `Showing ${shown} of ${count(matching)}. Search to find the others.`;
}

/** A button for each mode or state that a device has, which searches for it. */
function showTotals(totals, modes, search) {
  const modeNames = modes.map(({ name }) => name);
  const inOrder = new Set([...modeNames, ...Object.keys(totals).sort()]);
  const kinds = [...inOrder].filter((kind) => Object.hasOwn(totals, kind));
  const isSearched = (kind) => byId("search").value === kind;

  function newButton(kind) {
    const onclick = () => search(isSearched(kind) ? "" : kind);
    return element("button", { onclick }, badge(kind), element("b"));
  }

  for (const button of reconcile(byId("totals"), kinds, newButton)) {
    const kind = button.dataset.key;
    setText(button.lastChild, count(totals[kind]));
    button.ariaPressed = String(isSearched(kind));
  }
}

function showRows(devices) {
  const minutes = ribbonMinutes(devices);
  setText(byId("span"), `Last ${minutes} minutes`);
  const names = devices.map(({ device }) => device);
  const rows = reconcile(byId("rows"), names, newRow);
  for (const [place, row] of rows.entries()) {
    // A cell that is swapped between press and release would swallow the click.
    if (!row.matches(":active")) row.replaceChildren(...cellsOf(devices[place], minutes));
  }
}

/** The ribbons grow to half an hour as the history does. */
function ribbonMinutes(devices) {
  const longest = Math.max(0, ...devices.map(secondsOfHistory));
  return RIBBON_MINUTES.find((minutes) => 60 * minutes >= longest) ?? RIBBON_MINUTES.at(-1);
}

function secondsOfHistory({ ribbon }) {
  if (!ribbon?.length) return 0;
  const [start] = ribbon[0];
  return -start;
}

function newRow(name) {
  return element("a", { className: "row", href: `#device=${encodeURIComponent(name)}` });
}

function cellsOf(device, minutes) {
  const name = element("span", { title: device.device }, device.device);
  const mode = element("span", {}, answerBadge(device));
  if (!isLive(device)) {
    const tone = device.state === "refused" ? "problem" : "muted";
    return [name, mode, element("span", { className: `reason ${tone}` }, device.reason)];
  }
  const confidence = element("span", {}, percent(device.confidence));
  const timeInMode = element("span", {}, duration(device.seconds_in_mode));
  const ribbon = element("div", { className: "ribbon", ariaHidden: "true" });
  drawRibbon(ribbon, device.ribbon, -60 * minutes);
  return [name, mode, confidence, timeInMode, ribbon];
}
