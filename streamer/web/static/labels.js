// The buttons with which a person says what the mode really is.
import { deviceUrl, reasonFor, request } from "./api.js";
import { byId, element, reconcile, setText } from "./dom.js";
import { badge } from "./modes.js";

// Keys that are no mode's name.
const NO_LABEL = "";
const NOTE = "\n";

let shownFor;

export function showLabelButtons({ device, label, modes }) {
  const holder = byId("labels");
  if (shownFor !== device) holder.replaceChildren();
  shownFor = device;

  function create(key) {
    if (key === NOTE) return element("p", { role: "status" });
    const onclick = () => sendLabel(device, key, holder.lastChild);
    return element("button", { onclick }, key === NO_LABEL ? "No label" : badge(key));
  }

  const modeNames = modes.map(({ name }) => name);
  reconcile(holder, [...modeNames, NO_LABEL, NOTE], create);
  for (const button of holder.querySelectorAll("button")) {
    button.ariaPressed = String(button.dataset.key === label);
  }
}

async function sendLabel(device, mode, note) {
  const ends = mode === NO_LABEL;
  const body = JSON.stringify({ mode: ends ? null : mode });
  setText(note, "Sending…");
  try {
    await request(deviceUrl(device, "/label"), { method: "POST", body });
    setText(note, ends ? "The label has ended." : `Labelled ${mode}, until you choose again.`);
  } catch (error) {
    setText(note, `Not sent: ${reasonFor(error, "no connection")}. Tap again.`);
  }
}
