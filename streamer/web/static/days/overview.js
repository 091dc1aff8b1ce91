// A day at a glance: its figures, its timeline, its time in each mode and its trips.
import { element, reconcile } from "../dom.js";
import { badge, colourOf } from "../modes.js";
import { percent } from "../text.js";
import { drawBand, drawTicks, placed, viewOf } from "./timeline.js";
import { length, minuteOf } from "./times.js";

export class Overview {
  #day;
  #onPick;
  #zoomedTrip = null; // its start
  #figures = element("div", { className: "figures" });
  #wholeDay = element("div", { className: "band whole" });
  #band = element("div", { className: "band main", role: "img" });
  #axis = element("div", { className: "axis", ariaHidden: "true" });
  #modes = element("div", { className: "shares" });
  #trips = element("div", { className: "trips" });
  #noTrips = element("p", { className: "muted" }, "No trips on this day.");

  top = element(
    "div",
    {},
    this.#figures,
    element("div", { className: "scale", ariaHidden: "true" }, "00:00", this.#wholeDay, "24:00"),
    this.#band,
    this.#axis,
  );
  side = element(
    "div",
    {},
    element("h3", {}, "Time in each mode"),
    this.#modes,
    element("h3", {}, "Trips"),
    this.#trips,
    this.#noTrips,
  );

  /** `onPick` is given the leg or hole that is touched in the timeline. */
  constructor(onPick) {
    this.#onPick = onPick;
    new ResizeObserver(() => this.#day && this.#drawTimeline()).observe(this.#axis);
  }

  show(day) {
    if (day.date !== this.#day?.date) this.#zoomedTrip = null;
    this.#day = day;
    this.#figures.replaceChildren(...figuresOf(day).map(figure));
    this.#modes.replaceChildren(...shares(day.modes));
    this.#drawTrips();
    this.#drawTimeline();
  }

  #drawTimeline() {
    const day = this.#day;
    const spans = [...day.legs, ...day.gaps];
    const trip = day.trips.find(({ start }) => start === this.#zoomedTrip);
    const view = viewOf(trip ? [trip] : spans, day);
    drawBand(this.#wholeDay, spans, day);
    this.#wholeDay.append(placed(element("i"), view, day));
    drawBand(this.#band, spans, view, this.#onPick);
    this.#band.append(...day.holes.map((hole) => placed(element("i"), hole, view)));
    this.#band.ariaLabel = `The timeline from ${minuteOf(view.start)} to ${minuteOf(view.end)}`;
    drawTicks(this.#axis, view, day.start);
  }

  #drawTrips() {
    const { trips } = this.#day;
    const keys = trips.map(({ start }) => String(start));
    const create = (key) => element("button", { onclick: () => this.#zoom(Number(key)) });
    for (const [place, button] of reconcile(this.#trips, keys, create).entries()) {
      const { start, end, modes } = trips[place];
      const times = element("b", {}, `${minuteOf(start)} – ${minuteOf(end)}`);
      const chain = element("span", { className: "chain" }, ...modes.map((mode) => badge(mode)));
      button.replaceChildren(times, element("small", {}, length(end - start)), chain);
      button.ariaLabel = `Zoom to the trip at ${minuteOf(start)}`;
      button.ariaPressed = String(start === this.#zoomedTrip);
    }
    this.#noTrips.hidden = trips.length > 0;
  }

  #zoom(start) {
    this.#zoomedTrip = start === this.#zoomedTrip ? null : start;
    this.show(this.#day);
    this.#band.scrollIntoView({ block: "nearest" });
  }
}

function figuresOf({ start, end, now, completeness, trips, date, today }) {
  const sampled = completeness * (end - start);
  const isToday = date === today;
  const share = isToday ? Math.min(sampled / (now - start), 1) : completeness;
  return [
    [percent(share), isToday ? "complete so far" : "complete"],
    [length(sampled), "of samples"],
    [String(trips.length), trips.length === 1 ? "trip" : "trips"],
  ];
}

function figure([value, name]) {
  return element("p", {}, element("b", {}, value), " ", element("small", {}, name));
}

function shares(secondsByMode) {
  const sorted = Object.entries(secondsByMode).sort(([, one], [, other]) => other - one);
  return sorted.flatMap(([mode, seconds]) => {
    const bar = element("i");
    bar.style.width = percent(seconds / sorted[0][1]);
    bar.style.background = colourOf(mode);
    return [badge(mode), bar, element("span", {}, length(seconds))];
  });
}
