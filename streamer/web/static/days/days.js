// A device's days, one at a time: on the dashboard, and on the traveller's own page.
import { deviceUrl } from "../api.js";
import { element, setText } from "../dom.js";
import { exchange } from "../link.js";
import { chooseDate, chosenDate } from "./address.js";
import { Corrections } from "./corrections.js";
import { Editor } from "./editor.js";
import { LegTable } from "./legs.js";
import { Overview } from "./overview.js";
import { dateAfter, longDate, ZONE } from "./times.js";

const PAST_PAUSE_MS = 30_000; // late samples and others' corrections change a past day too
const UNANSWERED = "The service did not answer. Trying again…";

export class Days {
  #root;
  #pauseMs;
  #device = null;
  #modes = [];
  #day = null;
  #asked; // the date in the address, at the last request
  #dueAt = 0;
  #latestTurn = 0;
  #wantsScroll = false;

  #corrections = new Corrections((date) => this.#go(date));
  #editor = new Editor((labels, words) => this.#corrections.correct(labels, words, this.#day.date));
  #overview = new Overview((span) => this.#edit(span));
  #table = new LegTable((span) => this.#edit(span));
  #title = element("h2", {}, "Days");
  #picker = element("input", { type: "date", ariaLabel: "Date", min: "1971-01-01" });
  #previous = element("button", { ariaLabel: "Previous day", onclick: () => this.#step(-1) }, "‹");
  #next = element("button", { ariaLabel: "Next day", onclick: () => this.#step(1) }, "›");
  #today = element("button", { onclick: () => this.#go(this.#day?.today ?? "") }, "Today");
  #latest = element("button", { onclick: () => this.#go(this.#day.latest) }, "Its latest day");
  #empty = element("div", { className: "nothing" }, element("p", {}, "No samples on this day."));
  #trouble = element("p", { className: "problem", role: "status", hidden: true });
  #download = element("a", { id: "download", download: "" }, "Download CSV");
  #body = element("div");

  /** Today is asked for again after `pauseMs`. */
  constructor(root, pauseMs, { hasDownload = false } = {}) {
    this.#root = root;
    this.#pauseMs = pauseMs;
    this.#download.hidden = !hasDownload;
    this.#picker.onchange = () => this.#picker.validity.valid && this.#go(this.#picker.value);
    this.#empty.append(this.#latest);
    const dates = element("nav", {}, this.#previous, this.#picker, this.#next, this.#today);
    const legs = element("div", {}, element("h3", {}, "Legs", this.#download), this.#table.node);
    const halves = element("div", { className: "halves" }, this.#overview.side, legs);
    this.#body.append(this.#overview.top, halves);
    root.className = "card";
    root.hidden = true;
    root.append(element("div", { className: "bar" }, this.#title, dates), this.#trouble);
    root.append(this.#empty, this.#body, this.#corrections.node, this.#editor.node);
    addEventListener("hashchange", () => this.#editor.node.close());
  }

  /** Call it at each of the page's turns: it asks the service only when that is due. */
  show(device, modes) {
    this.#modes = modes.map(({ name }) => name);
    if (device !== this.#device) this.#begin(device);
    const isElsewhere = chosenDate() !== this.#asked;
    if (isElsewhere) this.#wantsScroll = Boolean(chosenDate());
    if (isElsewhere || performance.now() >= this.#dueAt) this.#load();
  }

  close() {
    this.#latestTurn += 1;
    this.#editor.node.close();
    this.#root.hidden = true;
  }

  #begin(device) {
    this.close();
    this.#device = device;
    this.#day = null;
    this.#asked = undefined;
    this.#body.hidden = true;
    this.#empty.hidden = true;
    this.#corrections.begin(device);
    this.#download.href = deviceUrl(device, `/legs.csv?${new URLSearchParams({ tz: ZONE })}`);
  }

  #step(days) {
    if (this.#picker.value) this.#go(dateAfter(this.#picker.value, days));
  }

  #go(date) {
    this.#picker.value = date;
    if (date !== this.#day?.date || this.#asked) chooseDate(date);
    return this.#load();
  }

  async #load() {
    this.#latestTurn += 1;
    const turn = this.#latestTurn;
    this.#asked = chosenDate();
    this.#dueAt = Infinity;
    const query = new URLSearchParams({ date: this.#asked ?? "", tz: ZONE });
    const { outcome, text } = await exchange(deviceUrl(this.#device, `/day?${query}`));
    if (turn !== this.#latestTurn) return;
    const day = outcome === "taken" ? JSON.parse(text) : null;
    const isPast = day && this.#asked && day.date < day.today;
    this.#dueAt = performance.now() + (isPast ? PAST_PAUSE_MS : this.#pauseMs);
    this.#root.hidden = false;
    this.#trouble.hidden = Boolean(day);
    setText(this.#trouble, day ? "" : text || UNANSWERED);
    this.#body.classList.toggle("unsure", !day);
    if (day) this.#draw(day);
  }

  #draw(day) {
    const isTyping = document.activeElement === this.#picker;
    if (!isTyping) this.#picker.value = day.date;
    this.#day = day;
    setText(this.#title, longDate(day.start));
    const isEmpty = !day.legs.length && !day.gaps.length;
    this.#empty.hidden = !isEmpty;
    this.#latest.hidden = day.latest === day.date;
    this.#body.hidden = isEmpty;
    this.#overview.show(day);
    this.#table.show(day);
    if (this.#wantsScroll) this.#root.scrollIntoView();
    this.#wantsScroll = false;
  }

  #edit(span) {
    this.#editor.open(span, this.#day, this.#modes);
  }
}
