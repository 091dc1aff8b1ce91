// Covers the page while the phone is in a pocket. Only a deliberate slide uncovers it.
import { byId } from "./dom.js";

const FAR_ENOUGH = 0.9; // of the track
const MOST_ASTRAY_PX = 50;

const cover = byId("pocket");
const knob = byId("knob");
let slide = null;

export function lock() {
  cover.showModal();
}

export function unlock() {
  cover.close("unlocked");
}

function shareOf(event) {
  const room = knob.parentElement.clientWidth - knob.offsetWidth;
  return Math.min(Math.max((event.clientX - slide.clientX) / room, 0), 1);
}

function moveKnob(share) {
  knob.style.setProperty("--share", share);
}

function letGo() {
  slide = null;
  moveKnob(0);
}

// Cloth and skin touch in several places, and wander.
cover.onpointerdown = (event) => {
  letGo();
  if (event.target === knob && event.isPrimary) slide = event;
};
cover.onpointermove = (event) => {
  if (!slide) return;
  if (Math.abs(event.clientY - slide.clientY) > MOST_ASTRAY_PX) letGo();
  else moveKnob(shareOf(event));
};
cover.onpointerup = (event) => {
  if (slide && shareOf(event) >= FAR_ENOUGH) unlock();
  letGo();
};
cover.onpointercancel = letGo;
cover.oncontextmenu = (event) => event.preventDefault();

// A keyboard or a screen reader clicks without a pointer.
knob.onclick = (event) => {
  if (event.detail === 0) unlock();
};

// Android's back gesture closes a dialog, and a pocket can make it.
cover.oncancel = (event) => event.preventDefault();
cover.onclose = () => {
  if (cover.returnValue !== "unlocked") lock();
  cover.returnValue = "";
};
