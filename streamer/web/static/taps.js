// Labels from taps: each is stamped when it is made, and kept until the service has it.
import { deviceUrl } from "./api.js";
import { utcNow } from "./clock.js";
import { Outbox } from "./outbox.js";

export const NO_LABEL = "";
const MOST_TAPS = 10_000;
const SETTLE_S = 3; // for a label that was taken to show in the status, through a broker too
const TICK_S = 0.001;

/** A label here is {mode, until}, and an open one has no `until`. */
function isSame(one, other) {
  return one.mode === other.mode && one.until === other.until;
}

/** Its event "change" says that there is something new to show. */
export class Taps extends EventTarget {
  #waiting = [];
  #sent = null; // the last that was taken, until the service shows it
  #undoable = null; // the last choice, as {device, mode, before, times}
  #refusal = null;

  constructor(name) {
    super();
    this.outbox = new Outbox(name, MOST_TAPS);
    this.outbox.addEventListener("change", () => this.#readQueue());
    this.outbox.addEventListener("settled", ({ detail }) => this.#settle(detail));
    this.#readQueue();
  }

  /** What there is to show beside `held`, the label that the service holds. */
  of(device, held) {
    const ifOwn = (thing) => (thing?.device === device ? thing : null);
    const sent = ifOwn(this.#sent);
    if (sent && (isSame(sent, held) || utcNow() - sent.at > SETTLE_S)) this.#sent = null;
    const waiting = this.#waiting.filter(ifOwn);
    return {
      waiting: waiting.filter(({ isGuard }) => !isGuard).map(({ mode }) => mode),
      coming: waiting.at(-1) ?? ifOwn(this.#sent),
      undoable: ifOwn(this.#undoable),
      refusal: ifOwn(this.#refusal)?.text,
    };
  }

  tap(device, mode, utc, held) {
    const { coming, undoable } = this.of(device, held);
    const before = coming ?? held;
    const isRepeat = undoable?.mode === mode && isSame(before, { mode });
    if (!isRepeat) this.#undoable = { device, mode, before, times: [] };
    this.#undoable.times.push(utc);
    this.#post({ device, mode }, utc);
  }

  undo() {
    const { device, before, times } = this.#undoable;
    const { mode, until } = before;
    this.#undoable = null;
    if (until === undefined) {
      this.#replaceTaps({ device, mode }, times);
    } else if (until > times[0] + TICK_S) {
      // By itself it would only lie over the taps, and they would hold again after its end.
      this.#replaceTaps({ device, mode: NO_LABEL, isGuard: true }, times);
      this.#post({ device, mode, until }, times[0]);
    } else {
      this.#replaceTaps({ device, mode: NO_LABEL }, times);
    }
  }

  /** An open label replaces one with the same start. */
  #replaceTaps(label, times) {
    const guard = { ...label, isGuard: true };
    for (const utc of times) {
      this.#post(utc === times[0] ? label : guard, utc);
      // A copy of the tap may still be on its way, and would replace that in turn.
      this.#post(guard, utc + TICK_S);
    }
  }

  #post(tap, utc) {
    const mode = tap.mode === NO_LABEL ? null : tap.mode;
    const label = { mode, utc: Number(utc.toFixed(3)), until_utc: tap.until };
    const message = { ...tap, url: deviceUrl(tap.device, "/label"), body: JSON.stringify(label) };
    this.#refusal = null;
    this.#waiting.push(message);
    this.outbox.post(message);
    this.dispatchEvent(new Event("change"));
  }

  #settle({ message: { device, mode, until }, outcome, text }) {
    if (outcome === "taken") {
      this.#sent = { device, mode, until, at: utcNow() };
    } else {
      this.#refusal = { device, text };
      this.#undoable = null;
    }
  }

  async #readQueue() {
    this.#waiting = await this.outbox.queue.values();
    this.dispatchEvent(new Event("change"));
  }
}
