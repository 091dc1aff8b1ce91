// Measures with this phone, and gives the samples as frames in UTC.
import { keepAwake } from "./awake.js";
import { isClockSet, steadyNow, utcNow, utcOf } from "./clock.js";
import { framesOf } from "./frames.js";
import { keep, kept } from "./kept.js";
import { askForMotion, listenToMotion } from "./motion.js";

const BATCH_MS = 1000;
const SILENCE_S = 2.5;
const SHORTEST_PAUSE_S = 1;
const RESUME_S = 900; // a page that is opened later than this does not measure by itself
const SWITCHED_ON = ["starting", "measuring", "silent"];

/** Its event "change" says that there is something new to show. */
export class Sensor extends EventTarget {
  /** "off", one of SWITCHED_ON, "other tab", or what `askForMotion` gave. */
  state = isSecureContext ? "off" : "insecure";
  staysAwake = true;
  /** The last time that the page was away, as {from, to} in UTC. */
  pause = null;

  #name;
  #onFrame;
  #running = null;
  #samples = [];
  #heardAt = 0; // on the steady clock
  #awaySince = null;

  /** Under `name` it keeps the time of its last sample. */
  constructor(name, onFrame) {
    super();
    this.#name = name;
    this.#onFrame = onFrame;
    document.addEventListener("visibilitychange", () => this.#noteVisibility());
    addEventListener("pagehide", () => this.#flush());
  }

  get isOn() {
    return SWITCHED_ON.includes(this.state);
  }

  /** Whether the latest samples are likely to be this browser's. */
  get isSource() {
    return this.isOn || this.#lastMeasured() !== null;
  }

  /** Carry on after a reload. */
  resume() {
    const last = this.#lastMeasured();
    if (last === null) return;
    this.#awaySince = last;
    this.start();
  }

  async start() {
    const running = this.#startAfresh();
    const { signal } = running;
    const answer = await askForMotion();
    if (signal.aborted) return;
    if (answer !== "granted") {
      this.#end(answer);
      return;
    }
    this.#heardAt = steadyNow();
    listenToMotion((steady, xyz) => this.#take(steady, xyz), signal);
    keepAwake((agrees) => this.#noteAwake(agrees), signal);
    this.#takeFromOtherTabs(signal);
    const timer = setInterval(() => this.#tick(), BATCH_MS);
    signal.addEventListener("abort", () => clearInterval(timer));
  }

  stop() {
    this.#awaySince = null;
    this.#end("off");
    keep(this.#name, null);
  }

  #startAfresh() {
    this.#running?.abort();
    this.#running = new AbortController();
    this.pause = null;
    this.#enter("starting");
    return this.#running;
  }

  #end(state) {
    this.#running?.abort();
    this.#flush();
    this.#enter(state);
  }

  #enter(state) {
    this.state = state;
    this.dispatchEvent(new Event("change"));
  }

  #lastMeasured() {
    const last = kept(this.#name);
    return last !== null && utcNow() - last < RESUME_S ? last : null;
  }

  #take(steady, xyz) {
    this.#heardAt = steadyNow();
    if (document.hidden || !isClockSet()) return;
    const t = utcOf(steady);
    this.#samples.push({ t, xyz });
    if (this.#awaySince !== null && t - this.#awaySince >= SHORTEST_PAUSE_S) {
      this.pause = { from: this.#awaySince, to: t };
    }
    this.#awaySince = null;
    if (this.state !== "measuring") this.#enter("measuring");
  }

  #tick() {
    this.#flush();
    if (document.hidden || steadyNow() - this.#heardAt < SILENCE_S) return;
    if (this.state === "starting") this.#end("no sensor");
    else this.#enter("silent");
  }

  #flush() {
    const samples = this.#samples.splice(0);
    for (const frame of framesOf(samples)) this.#onFrame(frame);
    if (samples.length) keep(this.#name, samples.at(-1).t);
  }

  #noteVisibility() {
    this.#flush();
    this.#heardAt = steadyNow();
    if (document.hidden && this.isOn) this.#awaySince ??= utcNow();
  }

  #noteAwake(agrees) {
    this.staysAwake = agrees;
    this.dispatchEvent(new Event("change"));
  }

  /** Two tabs that measured at once would send each moment twice. */
  #takeFromOtherTabs(signal) {
    const tabs = new BroadcastChannel(this.#name);
    tabs.postMessage("mine");
    tabs.onmessage = () => this.#end("other tab");
    signal.addEventListener("abort", () => tabs.close());
  }
}
