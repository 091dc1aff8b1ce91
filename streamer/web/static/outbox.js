// Sends messages in order, and keeps each until a reply settles it.
import { exchange } from "./link.js";
import { Queue } from "./queue.js";

const RETRY_MS = 2000;
const LONGEST_TURN_MS = 20_000; // longer than any request, so the tab that has the turn is frozen

/** Its event "change" says that the queue has changed, and "settled" what became of a message. */
export class Outbox extends EventTarget {
  #name;
  #isSending = false;
  #hasNews = false;
  #isClosed = false;
  #timer;

  constructor(name, limit) {
    super();
    this.#name = name;
    this.queue = new Queue(name, limit);
    addEventListener("online", () => this.#send());
    this.#send();
  }

  /** A message has a `url` and a `body`, and whatever else its sender wants back. */
  async post(message) {
    if (this.#isClosed) return;
    await this.queue.push(message);
    this.dispatchEvent(new Event("change"));
    this.#send();
  }

  /** Delete what waits, and send no more. */
  async close() {
    this.#isClosed = true;
    await this.queue.clear();
    this.dispatchEvent(new Event("change"));
  }

  async #send() {
    this.#hasNews = true;
    if (this.#isSending) return;
    this.#isSending = true;
    clearTimeout(this.#timer);
    while (this.#hasNews && !this.#isClosed) {
      this.#hasNews = false;
      if (await inTurn(this.#name, () => this.#sendFirst())) this.#hasNews = true;
      this.dispatchEvent(new Event("change"));
    }
    this.#isSending = false;
    // Also when it is empty, since a tab that has closed may have left something.
    if (!this.#isClosed) this.#timer = setTimeout(() => this.#send(), RETRY_MS);
  }

  /** True if a message was settled. */
  async #sendFirst() {
    const entry = await this.queue.first();
    if (!entry) return false;
    const message = entry.value;
    const { outcome, text } = await exchange(message.url, { method: "POST", body: message.body });
    if (outcome === "failed") {
      this.#hasNews = false;
      return false;
    }
    await this.queue.remove(entry);
    this.dispatchEvent(new CustomEvent("settled", { detail: { message, outcome, text } }));
    return true;
  }
}

/** One tab at a time. A page that is not secure has no locks, and may send a message twice. */
async function inTurn(name, work) {
  if (!navigator.locks) return work();
  const signal = AbortSignal.timeout(LONGEST_TURN_MS);
  try {
    return await navigator.locks.request(name, { signal }, work);
  } catch (error) {
    if (error.name === "SecurityError") return work();
    if (error.name !== "TimeoutError") return false;
    return navigator.locks.request(name, { steal: true }, work).catch(() => false);
  }
}
