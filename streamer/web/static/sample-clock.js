// Which clock a device's samples are stamped by, so that a tap lands on those of its moment.
//
// This page's samples, and those of an app that counts from zero, are on the service's clock. An
// app that stamps in UTC uses its phone's, right or wrong. Samples may lag, but never come early.
import { phoneError } from "./clock.js";

const PROMPT_S = 3;
const LONGEST_LAG_S = 120;
const STEADY_S = 8; // of keeping time, by which samples show that they are no backlog

export class SampleClock {
  #isOnThePhone;
  #lead = null; // of the samples' time over the time of their arrival, at its greatest
  #since = 0;
  #isSteady = false;

  constructor(isOnThePhone) {
    this.#isOnThePhone = isOnThePhone;
  }

  /** Take in the latest that the service says of the device. */
  watch({ t, utc, last_seen: lastSeen }) {
    const stampsInUtc = utc && lastSeen && Math.abs(utc - t) < PROMPT_S;
    if (!stampsInUtc) {
      this.#lead = null;
      return;
    }
    const lead = utc - lastSeen;
    if (this.#lead === null || lead > this.#lead + PROMPT_S || lead < this.#lead - LONGEST_LAG_S) {
      this.#lead = lead;
      this.#since = lastSeen;
    }
    this.#lead = Math.max(this.#lead, lead);
    this.#isSteady = lastSeen - this.#since >= STEADY_S;
  }

  /** How far the samples' clock is ahead of the service's, in seconds. */
  get ahead() {
    const lead = this.#lead;
    if (lead === null) return 0;
    const known = this.#isOnThePhone ? [phoneError(), 0] : [0];
    const possible = known.filter((ahead) => lead <= ahead + PROMPT_S);
    if (!possible.length) return lead;
    const prompt = possible.find((ahead) => lead >= ahead - PROMPT_S);
    const lagging = possible.find((ahead) => lead >= ahead - LONGEST_LAG_S);
    return prompt ?? lagging ?? (this.#isSteady ? lead : possible[0]);
  }
}
