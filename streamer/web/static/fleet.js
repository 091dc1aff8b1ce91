import { byId, duration, element, percent, reconcile, setText } from "./dom.js";
import { answer, badge, drawRibbon, isLive } from "./modes.js";

export const PAGE = 100;
const RIBBON_MINUTES = [2, 5, 10, 30];

export function showFleet({ devices, matching, totals, modes }, search) {
  const any = Object.keys(totals).length > 0;
  byId("empty").hidden = any;
  byId("search").hidden = !any;
  byId("list").hidden = !devices.length;
  showTotals(totals, modes, search);

  // The ribbons grow to half an hour as the history does.
  const longest = Math.max(0, ...devices.map(({ ribbon }) => -(ribbon?.[0]?.[0] ?? 0)));
  const minutes = RIBBON_MINUTES.find((span) => 60 * span >= longest) ?? 30;
  setText(byId("span"), `Last ${minutes} minutes`);
  const create = (name) => element("a", { className: "row", href: `#device=${encodeURIComponent(name)}` });
  reconcile(byId("rows"), devices.map(({ device }) => device), create).forEach((row, place) => fill(row, devices[place], minutes));

  const more = matching > devices.length ? `Showing ${devices.length} of ${matching.toLocaleString("en")}. Search to find the others.` : "";
  setText(byId("more"), any && !matching ? "No device matches." : more);
}

function showTotals(totals, modes, search) {
  const kinds = [...new Set([...modes.map(({ name }) => name), ...Object.keys(totals).sort()])].filter((kind) => Object.hasOwn(totals, kind));
  const toggle = (kind) => search(byId("search").value === kind ? "" : kind);
  const create = (kind) => element("button", { onclick: () => toggle(kind) }, badge(kind), element("b"));
  for (const button of reconcile(byId("totals"), kinds, create)) {
    setText(button.lastChild, totals[button.dataset.key].toLocaleString("en"));
    button.ariaPressed = String(byId("search").value === button.dataset.key);
  }
}

function fill(row, device, minutes) {
  const cells = [element("span", { title: device.device }, device.device), element("span", {}, answer(device))];
  if (isLive(device)) {
    const ribbon = element("div", { className: "ribbon", ariaHidden: "true" });
    drawRibbon(ribbon, device.ribbon, -60 * minutes);
    cells.push(element("span", {}, percent(device.confidence)), element("span", {}, duration(device.seconds_in_mode)), ribbon);
  } else {
    cells.push(element("span", { className: `reason ${device.state === "refused" ? "problem" : "muted"}` }, device.reason));
  }
  // A cell that is swapped between press and release would swallow the click.
  if (!row.matches(":active")) row.replaceChildren(...cells);
}
