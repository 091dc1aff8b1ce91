// The table of a day's legs, and of the holes between them.
import { element, reconcile } from "../dom.js";
import { badge } from "../modes.js";
import { duration, percent } from "../text.js";
import { secondOf, shortDate } from "./times.js";

const WHOLLY = 0.99;

export class LegTable {
  #onPick;
  #spans = new Map();
  #rows = element("tbody", { id: "legs" });
  node = element("table", {}, element("thead", {}, headings()), this.#rows);

  constructor(onPick) {
    this.#onPick = onPick;
  }

  show({ legs, gaps }) {
    const spans = [...legs, ...gaps].sort((one, other) => one.start - other.start);
    this.#spans = new Map(spans.map((span) => [String(span.start), span]));
    const rows = reconcile(this.#rows, [...this.#spans.keys()], (key) => this.#create(key));
    for (const [place, row] of rows.entries()) fill(row, spans[place]);
  }

  #create(key) {
    const cells = Array.from({ length: 4 }, () => element("td"));
    const name = `Correct from ${secondOf(Number(key))}`;
    const button = element("button", { ariaLabel: name, title: name }, "✎");
    const onclick = () => this.#onPick(this.#spans.get(key));
    return element("tr", { onclick }, ...cells, element("td", {}, button));
  }
}

function headings() {
  const cells = ["Mode", "Start", "Duration", "Coverage"].map((name) => element("th", {}, name));
  return element("tr", {}, ...cells, element("th", { ariaLabel: "Correct" }));
}

function fill(row, span) {
  const [mode, start, lasted, coverage] = row.cells;
  const note = element("small", {}, noteOf(span));
  note.classList.toggle("said", span.labelled > 0);
  mode.replaceChildren(span.mode ? badge(span.mode) : badge("stale", "hole"), note);
  start.replaceChildren(secondOf(span.start), element("small", {}, shortDate(span.start)));
  lasted.replaceChildren(duration(span.end - span.start));
  coverage.replaceChildren(span.mode ? percent(span.coverage) : "");
}

/** Whose word the mode is, or why there is none. */
export function noteOf({ reason, mode, model_modes: modelModes, labelled, confidence }) {
  if (reason) return reason;
  if (!labelled) return `${percent(confidence)} sure`;
  if (!modelModes.length) return "✓ added";
  const others = modelModes.filter((one) => one !== mode);
  if (confidence === null) return `✓ was ${others.join(", ")}`;
  if (labelled >= WHOLLY) return "✓ confirmed";
  return others.length ? "partly corrected" : "partly confirmed";
}
