// A mode is always shown with its name and its icon, and never by colour alone.
import { duration, element, percent } from "./dom.js";

const SURE = 0.6;
const FAMILY_NAMES = { road: "road vehicle", rail: "rail vehicle", foot: "on foot" };
const ICONS = {
  still: "M9 6v12M15 6v12",
  walk: "M13 4v.1M12 8l-1 6 3 3v4M11 14l-3 7M12 8l-4 3v2M12 8l2 3 3 1",
  run: "M16 4v.1M14 8l-3 5 4 3-1 5M11 13l-2 4H4M14 8l-5-1-2 3M14 8l2 4h4",
  bike: "M2 16a4 4 0 1 0 8 0 4 4 0 1 0-8 0M14 16a4 4 0 1 0 8 0 4 4 0 1 0-8 0M6 16l3-7h7M18 16 15 6h-2M9 9l3 6",
  car: "M3 16v-4l2-1 2-5h10l2 5 2 1v4zM5 11h14M7 16v3M17 16v3",
  bus: "M5 4h14v14H5zM5 12h14M8 18v3M16 18v3M8 15h.1M16 15h.1",
  train: "M6 7a4 4 0 0 1 4-4h4a4 4 0 0 1 4 4v10H6zM6 10h12M12 14h.1M9 17l-3 4M15 17l3 4",
  "warming up": "M7 4h10l-10 16h10z",
  stale: "M4 12h3M10.5 12h3M17 12h3",
  refused: "M12 5v9M12 19v.1",
};

let colours = new Map();
export const setModes = (modes) => (colours = new Map(modes.map(({ name, colour }) => [name, colour])));
export const colourOf = (mode) => colours.get(mode) ?? "#bbb";

export function badge(mode, text = mode) {
  const [icon, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  icon.setAttribute("viewBox", "0 0 24 24");
  icon.ariaHidden = "true";
  path.setAttribute("d", Object.hasOwn(ICONS, mode) ? ICONS[mode] : "M12 5l7 7-7 7-7-7z");
  icon.append(path);
  const idle = ["warming up", "stale", "refused"].includes(mode);
  const node = element("span", { className: `mode ${idle ? "idle" : ""} ${mode === "refused" ? mode : ""}` }, icon, text);
  if (!idle) node.style.setProperty("--colour", colourOf(mode));
  return node;
}

export const isLive = (device) => device.state === "live" && device.mode !== null;

/** An unsure mode is given as its family, where that is sure. */
export function answer(device) {
  if (!isLive(device)) return badge(device.state);
  const { mode, family, confidence, family_confidence: familyConfidence } = device;
  if (confidence >= SURE) return badge(mode);
  const named = familyConfidence >= SURE && Object.hasOwn(FAMILY_NAMES, family);
  return badge(mode, `${named ? `${FAMILY_NAMES[family]}, ` : ""}probably ${mode}`);
}

export const explanation = (device) =>
  isLive(device) ? `${percent(device.confidence)} sure, for ${duration(device.seconds_in_mode)}` : device.reason;

/** `spans` are [start, mode], with time running from `from` to 0. */
export function drawRibbon(ribbon, spans, from) {
  const parts = spans.map(([start, mode], place) => {
    const left = Math.max(1 - start / from, 0), width = 1 - (spans[place + 1]?.[0] ?? 0) / from - left;
    const part = element("span", { title: mode }, width > 0.07 ? mode : "");
    Object.assign(part.style, { left: `${100 * left}%`, width: `${100 * width + 0.2}%` });
    if (mode) part.style.setProperty("--colour", colourOf(mode));
    return part;
  });
  ribbon.replaceChildren(...parts);
}
