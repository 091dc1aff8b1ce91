// Sends corrections, one at a time, and keeps what undoes each.
import { deviceUrl } from "../api.js";
import { element, setText } from "../dom.js";
import { exchange } from "../link.js";

const UNANSWERED = "The service did not answer, so it may not be saved. Try again.";
const NOT_STORED = "Sent, but not stored yet. It shows here once it is.";

export class Corrections {
  #device;
  #onSent;
  #done = [];
  #last = Promise.resolve();
  #unsettled = 0;
  #note = element("p", { role: "status" });
  #undo = element("button", { onclick: () => this.#undoLast() }, "Undo correction");
  node = element("div", { className: "outcome", hidden: true }, this.#note, this.#undo);

  /** `onSent` is given the date that was corrected, and shows it afresh. */
  constructor(onSent) {
    this.#onSent = onSent;
  }

  begin(device) {
    this.#device = device;
    this.#done = [];
    this.node.hidden = true;
  }

  correct(labels, words, date) {
    const done = this.#done;
    this.#send(labels, `${words}.`, date, (undo) => done.push({ undo, words, date }));
    this.#undo.focus({ preventScroll: true });
  }

  #undoLast() {
    const done = this.#done;
    if (this.#unsettled || !done.length) return;
    const { undo, words, date } = done.at(-1);
    this.#send(undo, `Undone: ${words}.`, date, () => done.pop());
  }

  #send(labels, words, date, onTaken) {
    const device = this.#device;
    const request = { method: "POST", body: JSON.stringify(labels) };
    this.#unsettled += 1;
    this.#say("Saving…", false);
    this.#last = this.#last.then(async () => {
      const { outcome, text } = await exchange(deviceUrl(device, "/correct"), request);
      const reply = outcome === "taken" ? JSON.parse(text) : null;
      if (reply) onTaken(reply.undo);
      if (device === this.#device) await this.#onSent(date);
      this.#unsettled -= 1;
      if (device === this.#device) this.#say(troubleOf(reply, text) ?? words, !reply?.stored);
    });
  }

  #say(text, isProblem) {
    this.node.hidden = false;
    setText(this.#note, text);
    this.#note.classList.toggle("problem", isProblem);
    // Not `disabled`, which would drop the keyboard's focus.
    this.#undo.ariaDisabled = String(this.#unsettled > 0 || !this.#done.length);
  }
}

function troubleOf(reply, text) {
  if (reply) return reply.stored ? null : NOT_STORED;
  return text ? `Not saved: ${text}` : UNANSWERED;
}
