// How a mode is shown: always with its name and its icon, and never by colour alone.
import { byId, element, setText } from "./dom.js";
import { duration, percent } from "./text.js";

const SURE = 0.6;
const NAMED_SHARE = 0.07; // of a ribbon, which a span needs to show its name
const OVERLAP_PERCENT = 0.2; // so that no seam shows between spans
const IDLE_STATES = ["warming up", "stale", "refused", "never heard", "live"];
const SVG = "http://www.w3.org/2000/svg";
const OTHER_COLOUR = "#bbb";
const OTHER_ICON = "M12 5l7 7-7 7-7-7z";
const FAMILY_NAMES = { road: "road vehicle", rail: "rail vehicle", foot: "on foot" };
const ICONS = {
  still: "M9 6v12M15 6v12",
  walk: "M13 4v.1M12 8l-1 6 3 3v4M11 14l-3 7M12 8l-4 3v2M12 8l2 3 3 1",
  run: "M16 4v.1M14 8l-3 5 4 3-1 5M11 13l-2 4H4M14 8l-5-1-2 3M14 8l2 4h4",
  bike:
    "M2 16a4 4 0 1 0 8 0 4 4 0 1 0-8 0M14 16a4 4 0 1 0 8 0 4 4 0 1 0-8 0" +
    "M6 16l3-7h7M18 16 15 6h-2M9 9l3 6",
  car: "M3 16v-4l2-1 2-5h10l2 5 2 1v4zM5 11h14M7 16v3M17 16v3",
  bus: "M5 4h14v14H5zM5 12h14M8 18v3M16 18v3M8 15h.1M16 15h.1",
  train: "M6 7a4 4 0 0 1 4-4h4a4 4 0 0 1 4 4v10H6zM6 10h12M12 14h.1M9 17l-3 4M15 17l3 4",
  "warming up": "M7 4h10l-10 16h10z",
  live: "M3 12h4l3-7 4 14 3-7h4",
  stale: "M4 12h3M10.5 12h3M17 12h3",
  refused: "M12 5v9M12 19v.1",
};

let colours = new Map();

export function setModes(modes) {
  colours = new Map(modes.map(({ name, colour }) => [name, colour]));
}

export function colourOf(mode) {
  return colours.get(mode) ?? OTHER_COLOUR;
}

function iconOf(kind) {
  const path = document.createElementNS(SVG, "path");
  path.setAttribute("d", Object.hasOwn(ICONS, kind) ? ICONS[kind] : OTHER_ICON);
  const icon = document.createElementNS(SVG, "svg");
  icon.setAttribute("viewBox", "0 0 24 24");
  icon.ariaHidden = "true";
  icon.append(path);
  return icon;
}

/** `kind` is a mode, or the state of a device that has none. */
export function badge(kind, text = kind) {
  const node = element("span", { className: "mode" }, iconOf(kind), text);
  if (IDLE_STATES.includes(kind)) {
    node.classList.add("idle");
  } else {
    node.style.setProperty("--colour", colourOf(kind));
  }
  node.classList.toggle("refused", kind === "refused");
  return node;
}

export function isLive(device) {
  return device.state === "live" && device.mode !== null;
}

/** An unsure mode is given as its family, where that is sure. */
export function answerBadge(device) {
  if (!isLive(device)) return badge(device.state);
  const { mode, family, confidence, family_confidence: familyConfidence } = device;
  if (confidence >= SURE) return badge(mode);
  if (familyConfidence >= SURE && Object.hasOwn(FAMILY_NAMES, family)) {
    return badge(mode, `${FAMILY_NAMES[family]}, probably ${mode}`);
  }
  return badge(mode, `probably ${mode}`);
}

export function showAnswer(device) {
  byId("answer").replaceChildren(answerBadge(device));
  setText(byId("why"), explanation(device));
}

function explanation(device) {
  if (!isLive(device)) return device.reason;
  return `${percent(device.confidence)} sure, for ${duration(device.seconds_in_mode)}`;
}

/** `spans` are [start, mode], with time running from `from` to 0. */
export function drawRibbon(ribbon, spans, from) {
  const parts = spans.map(([start, mode], place) => {
    const [end] = spans[place + 1] ?? [0];
    const left = Math.max(1 - start / from, 0);
    const right = 1 - end / from;
    const width = right - left;
    const part = element("span", { title: mode }, width > NAMED_SHARE ? mode : "");
    part.style.left = `${100 * left}%`;
    part.style.width = `${100 * width + OVERLAP_PERCENT}%`;
    if (mode) part.style.setProperty("--colour", colourOf(mode));
    return part;
  });
  ribbon.replaceChildren(...parts);
}
