// Entries on their way into a queue. A page that closes may lose what it has just written to
// IndexedDB, but not what it has written to localStorage.
import { keep, kept } from "./kept.js";

export class Drafts {
  #name;

  constructor(name) {
    this.#name = `drafts of ${name}`;
  }

  /** As {key, value}, the oldest first. */
  all() {
    return kept(this.#name) ?? [];
  }

  add(draft) {
    keep(this.#name, [...this.all(), draft]);
  }

  remove(key) {
    const others = this.all().filter((draft) => draft.key !== key);
    keep(this.#name, others.length ? others : null);
  }

  clear() {
    keep(this.#name, null);
  }
}
