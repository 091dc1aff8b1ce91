// The dialog in which a leg is corrected, or a hole is given a mode.
import { element } from "../dom.js";
import { badge } from "../modes.js";
import { edgeOf, inside, move, relabel, split } from "./changes.js";
import { noteOf } from "./legs.js";
import { momentPicker } from "./moment.js";
import { drawBand } from "./timeline.js";
import { secondOf, shortDate } from "./times.js";

const CONTEXT_S = 600; // of a neighbour, in the preview of a move

export class Editor {
  #onCorrect;
  #leg;
  #day;
  #modes;
  #heading = element("div");
  #tabs = element("div", { className: "even tabs" });
  #panel = element("div", { className: "panel" });
  node = element("dialog", { className: "editor", ariaLabel: "Correct" });

  /** `onCorrect` is given the labels, and words for what they do. */
  constructor(onCorrect) {
    this.#onCorrect = onCorrect;
    const close = element("button", { onclick: () => this.node.close() }, "Close");
    const bar = element("div", { className: "bar" }, this.#heading, close);
    this.node.append(bar, this.#tabs, this.#panel);
  }

  open(leg, day, modes) {
    this.#leg = leg;
    this.#day = day;
    this.#modes = modes;
    const when = `${shortDate(leg.start)}, ${secondOf(leg.start)} – ${secondOf(leg.end)}`;
    const name = leg.mode ? badge(leg.mode) : badge("stale", "hole");
    const title = element("h2", {}, name, element("small", {}, noteOf(leg)));
    this.#heading.replaceChildren(title, element("small", {}, when));
    this.#tabs.replaceChildren(
      this.#tab("Mode", () => this.#showModes()),
      this.#tab("Split", () => this.#showSplit()),
      this.#tab("Start", () => this.#showMove("start")),
      this.#tab("End", () => this.#showMove("end")),
    );
    this.#tabs.hidden = !leg.mode;
    this.#tabs.firstChild.click();
    this.node.showModal();
    this.#panel.querySelector("button").focus();
  }

  #tab(name, show) {
    const onclick = ({ target }) => {
      for (const tab of this.#tabs.children) tab.ariaPressed = String(tab === target);
      show();
    };
    return element("button", { onclick }, name);
  }

  #action(content, labels, words) {
    const onclick = () => {
      this.node.close();
      this.#onCorrect(labels(), words);
    };
    return element("button", { onclick }, content);
  }

  #showModes() {
    const leg = this.#leg;
    const what = `${leg.mode ?? "hole"} at ${secondOf(leg.start)}`;
    const choice = (content, mode, words) => this.#action(content, () => relabel(leg, mode), words);
    const confirm = choice(`Confirm ${leg.mode}`, leg.mode, `Confirmed the ${what}`);
    confirm.className = "primary";
    const others = this.#modes
      .filter((mode) => mode !== leg.mode)
      .map((mode) => choice(badge(mode), mode, `Changed the ${what} to ${mode}`));
    this.#panel.replaceChildren(
      element("p", {}, leg.mode ? "Or was it really…" : "How did you travel then?"),
      element("div", { className: "modes" }, ...others),
    );
    if (leg.mode) this.#panel.prepend(confirm);
    if (leg.labelled) {
      this.#panel.append(choice("Remove its labels", null, `Removed the labels of the ${what}`));
    }
  }

  #showSplit() {
    const leg = this.#leg;
    const { start, end } = inside(leg);
    if (end < start) {
      this.#panel.replaceChildren(element("p", {}, "This leg is too short to split."));
      return;
    }
    let at;
    const first = this.#modeChoice();
    const second = this.#modeChoice();
    const labels = () => split(leg, at, first.value, second.value);
    const save = this.#action("", labels, `Split the ${leg.mode} at ${secondOf(leg.start)}`);
    const preview = element("div", { className: "band main" });
    const update = (moment = at) => {
      at = moment;
      save.disabled = first.value === second.value;
      save.textContent = save.disabled ? "Choose two different modes" : "Split the leg";
      drawSides(preview, leg, at, first.value, second.value);
    };
    first.onchange = () => update();
    second.onchange = () => update();
    const choices = element(
      "div",
      { className: "even" },
      element("label", {}, "Before", first),
      element("label", {}, "After", second),
    );
    this.#showForm(preview, choices, save);
    preview.after(momentPicker("Split at", [start, end], (start + end) / 2, update));
  }

  #modeChoice() {
    const modes = new Set([this.#leg.mode, ...this.#modes]);
    return element("select", {}, ...[...modes].map((mode) => new Option(mode, mode)));
  }

  #showMove(side) {
    const leg = this.#leg;
    const edge = edgeOf(leg, side, this.#day);
    const { at, left, right, range } = edge;
    let to;
    const words = `Moved the ${side} of the ${leg.mode} at ${secondOf(leg.start)}`;
    const save = this.#action(`Move the ${side}`, () => move(edge, to, this.#day.labels), words);
    const preview = element("div", { className: "band main" });
    const update = (moment) => {
      to = moment;
      save.disabled = Math.abs(to - at) < 1;
      const reach = Math.max(CONTEXT_S, 2 * Math.abs(to - at));
      const view = { start: Math.max(left.start, at - reach), end: Math.min(right.end, at + reach) };
      drawSides(preview, view, to, left.mode, right.mode);
    };
    const neighbour = side === "start" ? left : right;
    const hint = neighbour.mode
      ? `The ${neighbour.mode} beside it grows or shrinks to fit.`
      : "No leg lies beside it. To give some of it another mode, split it.";
    this.#showForm(preview, element("small", {}, hint), save);
    preview.after(momentPicker(side === "start" ? "Starts at" : "Ends at", range, at, update));
  }

  #showForm(preview, rest, save) {
    save.className = "primary";
    this.#panel.replaceChildren(preview, rest, save);
  }
}

function drawSides(band, view, at, first, second) {
  const sides = [
    { start: view.start, end: at, mode: first },
    { start: at, end: view.end, mode: second },
  ];
  drawBand(band, sides, view);
}
