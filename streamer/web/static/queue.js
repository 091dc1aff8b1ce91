// A bounded queue in IndexedDB, which a browser's tabs share and which outlasts them.
import { Drafts } from "./drafts.js";

const STORE = "entries";

/** Entries leave only at the head, so their keys have no holes. */
export class Queue {
  #limit;
  #database = null;
  #opened;
  #drafts;
  #unstored = []; // what the browser would not store, as {key, value}

  /** Whether the oldest entries have had to make room. */
  hasOverflowed = false;

  constructor(name, limit) {
    this.#limit = limit;
    this.#opened = this.#open(name);
    this.#drafts = new Drafts(name);
    // One that was stored after all comes twice, and the service knows a repeat.
    for (const draft of this.#drafts.all()) this.#store(draft);
  }

  /** Whether a reload would lose entries. */
  get isFragile() {
    return this.#unstored.length > 0;
  }

  async push(value) {
    const draft = { key: String(Math.random()), value };
    if (!this.isFragile) this.#drafts.add(draft);
    await this.#store(draft);
    if ((await this.size()) > this.#limit) {
      this.hasOverflowed = true;
      await this.remove(await this.first());
    }
  }

  /** The oldest entry, as {key, value}. */
  async first() {
    return (await this.#end("next")) ?? this.#unstored[0];
  }

  async values() {
    const stored = (await this.#read((store) => store.getAll())) ?? [];
    return [...stored, ...this.#unstored.map(({ value }) => value)];
  }

  async size() {
    const [first, last] = await Promise.all([this.#end("next"), this.#end("prev")]);
    const stored = first && last ? last.key - first.key + 1 : 0;
    return stored + this.#unstored.length;
  }

  async remove({ key } = {}) {
    this.#unstored = this.#unstored.filter((entry) => entry.key !== key);
    if (typeof key === "number") await this.#write((store) => store.delete(key));
    else this.#drafts.remove(key);
  }

  async clear() {
    await this.#opened;
    this.#unstored = [];
    this.#drafts.clear();
    await this.#write((store) => store.clear());
  }

  async #store(draft) {
    await this.#opened;
    const key = this.isFragile ? undefined : await this.#write((store) => store.add(draft.value));
    if (key === undefined) this.#unstored.push(draft);
    else this.#drafts.remove(draft.key);
  }

  async #open(name) {
    this.#database = await new Promise((resolve, reject) => {
      const request = indexedDB.open(name);
      request.onupgradeneeded = () => {
        request.result.createObjectStore(STORE, { autoIncrement: true });
      };
      request.onsuccess = () => resolve(request.result);
      request.onerror = reject;
    }).catch(() => null);
    // Safari closes it under a page that has been long in the background.
    this.#database?.addEventListener("close", () => {
      this.#database = null;
      this.#opened = this.#open(name);
    });
  }

  async #end(direction) {
    const cursor = await this.#read((store) => store.openCursor(null, direction));
    return cursor && { key: cursor.key, value: cursor.value };
  }

  async #read(ask) {
    await this.#opened;
    return this.#transact("readonly", ask);
  }

  #write(ask) {
    return this.#transact("readwrite", ask);
  }

  /** The result of one request, or undefined if the browser fails it. */
  #transact(mode, ask) {
    return new Promise((resolve, reject) => {
      const transaction = this.#database.transaction(STORE, mode);
      const request = ask(transaction.objectStore(STORE));
      transaction.oncomplete = () => resolve(request.result);
      transaction.onabort = reject;
      transaction.commit?.();
    }).catch(() => undefined);
  }
}
