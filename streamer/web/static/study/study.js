// The study at a glance: the modal split, and a grid of devices by day.
import { byId, element, reconcile, setText } from "../dom.js";
import { badge } from "../modes.js";
import { count, hours, percent } from "../text.js";
import { deviceHash, lastHeard, pageQuery, showPager } from "./parts.js";
import { bindField, choices, choose } from "./place.js";

const PAGE = 50;
const AT_REST = ["still", "stationary"];
const ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;
const DAY_NAME = new Intl.DateTimeFormat(undefined, { dateStyle: "full", timeZone: "UTC" });
const MONTH_NAME = new Intl.DateTimeFormat(undefined, { month: "short", timeZone: "UTC" });

let shownDates = [];

export function studyUrl() {
  const { from = "", to = "", search = "", order = "" } = choices();
  const query = { from, to, search, order, tz: ZONE, ...pageQuery(PAGE) };
  return `/api/study?${new URLSearchParams(query)}`;
}

export function showStudy(study) {
  const { dates, matching, outdated } = study;
  shownDates = dates;
  for (const [id, date] of [
    ["study-from", dates[0]],
    ["study-to", dates.at(-1)],
  ]) {
    if (document.activeElement !== byId(id)) byId(id).value = date;
  }
  linkDownload();
  byId("study-outdated").hidden = !outdated;
  setText(
    byId("study-outdated"),
    `Still adding up ${count(outdated)} of the devices, so these figures are incomplete.`,
  );
  setText(byId("study-devices"), `${count(study.with_data)} of ${count(matching)}`);
  setText(byId("study-hours"), hours(study.usable_seconds));
  showSplit(study.split);
  showGrid(study);
  showPager(byId("study-pages"), PAGE, matching);
}

function linkDownload() {
  const period = new URLSearchParams({ from: shownDates[0], to: shownDates.at(-1), tz: ZONE });
  byId("study-download").href = `/api/${byId("study-rows").value}.csv?${period}`;
}

function showSplit(split) {
  const moving = split.filter(({ mode }) => !AT_REST.includes(mode));
  const total = secondsOf(moving);
  setText(byId("study-travel"), hours(total));
  setText(byId("study-rest"), `besides ${hours(secondsOf(split) - total)} at rest`);
  byId("split-bar").replaceChildren(...moving.map(splitPart));
  byId("split").replaceChildren(...moving.map((one) => splitItem(one, total)));
  byId("no-split").hidden = moving.length > 0;
}

function secondsOf(split) {
  return split.reduce((sum, { seconds }) => sum + seconds, 0);
}

function splitPart({ mode, seconds, colour }) {
  const part = element("span", { title: mode });
  Object.assign(part.style, { flexGrow: seconds, background: colour });
  return part;
}

function splitItem({ mode, seconds, colour }, total) {
  const name = badge(mode);
  name.style.setProperty("--colour", colour);
  const share = element("b", {}, percent(seconds / total));
  return element("li", {}, name, share, element("small", {}, hours(seconds)));
}

function showGrid({ dates, devices, now }) {
  byId("grid").hidden = !devices.length;
  byId("no-grid").hidden = devices.length > 0;
  byId("grid").style.setProperty("--days", dates.length);
  byId("grid-dates").replaceChildren(...dates.map(dateHeading));
  const dayNames = dates.map((date) => DAY_NAME.format(new Date(date)));
  const names = devices.map(({ device }) => device);
  for (const [place, row] of reconcile(byId("grid-rows"), names, newRow).entries()) {
    const device = devices[place];
    const [who, days, overall] = row.children;
    setText(who.lastChild, lastHeard(device, now) || device.state);
    setText(overall, percent(device.completeness));
    const newCell = (day) => element("a", { href: deviceHash(device.device, { day }) });
    for (const [column, cell] of reconcile(days, dates, newCell).entries()) {
      fillCell(cell, dayNames[column], device.days[column]);
    }
  }
}

function dateHeading(date, place) {
  const day = new Date(date);
  const isMonday = day.getUTCDay() === 1;
  const heading = element("span", { className: isMonday ? "monday" : "" }, day.getUTCDate());
  const beginsMonth = day.getUTCDate() === 1 || (!place && day.getUTCDate() < 27);
  if (beginsMonth) heading.dataset.month = MONTH_NAME.format(day);
  return heading;
}

function newRow(name) {
  const link = element("a", { href: deviceHash(name) }, name);
  const who = element("div", { className: "who" }, link, element("small"));
  const days = element("div", { className: "cells" });
  return element("div", { className: "grid-row" }, who, days, element("b"));
}

function fillCell(cell, dayName, share) {
  cell.title = `${dayName}: ${share ? `${percent(share)} complete` : "no data"}`;
  cell.classList.toggle("missing", !share);
  cell.style.setProperty("--share", share);
}

function chooseDates() {
  const fields = [byId("study-from"), byId("study-to")];
  const [from, to] = fields.map((field) => field.value);
  // A year that is half typed is out of range.
  if (fields.some((field) => !field.validity.valid)) return;
  byId("study-backwards").hidden = from <= to;
  if (from <= to) choose({ from, to });
}

setText(byId("study-zone"), `days in ${ZONE}`);
bindField("study-search", "search");
bindField("study-order", "order");
byId("study-from").onchange = chooseDates;
byId("study-to").onchange = chooseDates;
byId("study-rows").onchange = linkDownload;
