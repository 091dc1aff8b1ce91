// For the page of a withdrawn link: deletes what the device's own page has left in the browser.
import { keep } from "./kept.js";
import { Queue } from "./queue.js";
import { FRAMES, LAST_KNOWN, LAST_MEASURED, TAPS } from "./stores.js";

for (const name of [FRAMES, TAPS]) new Queue(name, 0).clear();
for (const name of [LAST_KNOWN, LAST_MEASURED]) keep(name, null);
