// The dashboard's list of devices.
import { byId, element, reconcile, setText } from "./dom.js";
import { answerBadge, badge, drawRibbon, isLive } from "./modes.js";
import { deviceHash, lastHeard, pageQuery, showPager } from "./study/parts.js";
import { bindField, choices, choose } from "./study/place.js";
import { count, duration, percent } from "./text.js";

const PAGE = 100;
const RIBBON_MINUTES = [2, 5, 10, 30];

export function fleetUrl() {
  const { search = "", only = "" } = choices();
  return `/api/overview?${new URLSearchParams({ search, only, ...pageQuery(PAGE) })}`;
}

export function showFleet({ devices, matching, totals, live, modes, now }) {
  const hasDevices = Object.keys(totals).length > 0;
  byId("empty").hidden = hasDevices;
  byId("search").hidden = !hasDevices;
  byId("list").hidden = !devices.length;
  byId("no-match").hidden = !hasDevices || matching > 0;
  showTotals(new Map(Object.entries({ ...totals, live })), modes);
  showRows(devices, now);
  showPager(byId("pages"), PAGE, matching);
}

/** A button for each mode or state that a device has, which lists only those. */
function showTotals(totals, modes) {
  const modeNames = modes.map(({ name }) => name);
  const isChosen = (kind) => choices().only === kind;
  const inOrder = new Set(["live", ...modeNames, ...[...totals.keys()].sort(), choices().only]);
  const kinds = [...inOrder].filter((kind) => kind && (totals.get(kind) || isChosen(kind)));

  function newButton(kind) {
    const onclick = () => choose({ only: isChosen(kind) ? "" : kind });
    return element("button", { id: `only-${kind}`, onclick }, badge(kind), element("b"));
  }

  for (const button of reconcile(byId("totals"), kinds, newButton)) {
    const kind = button.dataset.key;
    setText(button.lastChild, count(totals.get(kind) ?? 0));
    button.ariaPressed = String(isChosen(kind));
  }
}

function showRows(devices, now) {
  const minutes = ribbonMinutes(devices);
  setText(byId("span"), `Last ${minutes} minutes`);
  const names = devices.map(({ device }) => device);
  const rows = reconcile(byId("rows"), names, newRow);
  for (const [place, row] of rows.entries()) {
    // A cell that is swapped between press and release would swallow the click.
    if (!row.matches(":active")) row.replaceChildren(...cellsOf(devices[place], minutes, now));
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
  return element("a", { className: "row", href: deviceHash(name) });
}

function cellsOf(device, minutes, now) {
  const name = element("span", {}, device.device);
  const mode = element("span", {}, answerBadge(device));
  if (!isLive(device)) {
    const tone = device.state === "refused" ? "problem" : "muted";
    const news = [lastHeard(device, now), device.reason].filter(Boolean).join(" · ");
    return [name, mode, element("span", { className: `reason ${tone}` }, news)];
  }
  const confidence = element("span", {}, percent(device.confidence));
  const timeInMode = element("span", {}, duration(device.seconds_in_mode));
  const ribbon = element("div", { className: "ribbon", ariaHidden: "true" });
  drawRibbon(ribbon, device.ribbon, -60 * minutes);
  return [name, mode, confidence, timeInMode, ribbon];
}

bindField("search", "search");
