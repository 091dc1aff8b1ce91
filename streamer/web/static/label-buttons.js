// The buttons with which a person says what the mode really is.
import { utcNow } from "./clock.js";
import { byId, element, reconcile, setText } from "./dom.js";
import { badge } from "./modes.js";
import { SampleClock } from "./sample-clock.js";
import { NO_LABEL } from "./taps.js";
import { timeOfDay } from "./text.js";

const MOST_NAMED = 3;

export class LabelButtons {
  #taps;
  #sensor;
  #device = null;
  #sampleClock;
  #choices = element("div", { className: "choices" });
  #note = element("p", { role: "status" });
  #undo = element("button", { className: "undo" }, "Undo");

  /** There is a `sensor` on the device's own page. */
  constructor(taps, sensor = null) {
    this.#taps = taps;
    this.#sensor = sensor;
    this.#undo.onclick = () => taps.undo();
    taps.addEventListener("change", () => this.#draw());
    byId("labels").replaceChildren(this.#choices, this.#note, this.#undo);
  }

  /** `device` is what the service says of it. */
  show(device) {
    if (device.device !== this.#device?.device) {
      this.#sampleClock = new SampleClock(Boolean(this.#sensor));
    }
    this.#device = device;
    this.#sampleClock.watch(device);
    this.#draw();
  }

  #tap(mode) {
    const ahead = this.#sensor?.isSource ? 0 : this.#sampleClock.ahead;
    this.#taps.tap(this.#device.device, mode, utcNow() + ahead, this.#held);
  }

  get #held() {
    return { mode: this.#device.label, until: this.#device.label_until_utc };
  }

  #create(mode) {
    const onclick = () => this.#tap(mode);
    return element("button", { onclick }, mode === NO_LABEL ? "No label" : badge(mode));
  }

  #draw() {
    if (!this.#device) return;
    const { device, label, modes } = this.#device;
    const taps = this.#taps.of(device, this.#held);
    const keys = [...modes.map(({ name }) => name), NO_LABEL];
    for (const button of reconcile(this.#choices, keys, (key) => this.#create(key))) {
      button.ariaPressed = String(button.dataset.key === label);
      button.classList.toggle("coming", button.dataset.key === taps.coming?.mode);
    }
    this.#undo.disabled = !taps.undoable;
    setText(this.#note, noteOf(this.#held, taps));
  }
}

function noteOf({ mode, until }, { waiting, coming, refusal }) {
  if (refusal) return `Not taken: ${refusal}`;
  if (waiting.length) {
    const names = waiting.slice(-MOST_NAMED).map((name) => name || "no label");
    if (waiting.length > MOST_NAMED) names.unshift(`${waiting.length - MOST_NAMED} earlier`);
    return `Waiting to be sent: ${names.join(", ")}.`;
  }
  if (coming) return "Sending…";
  if (!mode) return "Nothing is labelled now.";
  return `Labelled ${mode}, until ${until ? timeOfDay(until) : "you choose again"}.`;
}
