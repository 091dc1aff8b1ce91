import { deviceUrl, request } from "./api.js";
import { byId, element, reconcile, setText } from "./dom.js";
import { badge } from "./modes.js";

const NOTE = "\n";  // no mode's name
let shownFor;

export function showLabelButtons({ device, label, modes }) {
  const holder = byId("labels");
  if (shownFor !== device) holder.replaceChildren();
  shownFor = device;

  async function send(mode) {
    const note = holder.lastChild;
    setText(note, "Sending…");
    try {
      await request(deviceUrl(device, "/label"), { method: "POST", body: JSON.stringify({ mode: mode || null }) });
      setText(note, mode ? `Labelled ${mode}, until you choose again.` : "The label has ended.");
    } catch (error) {
      setText(note, `Not sent: ${error.status ? error.message : "no connection"}. Tap again.`);
    }
  }

  const create = (mode) =>
    mode === NOTE ? element("p", { role: "status" }) : element("button", { onclick: () => send(mode) }, mode ? badge(mode) : "No label");
  for (const button of reconcile(holder, [...modes.map(({ name }) => name), "", NOTE], create).slice(0, -1)) {
    button.ariaPressed = String(button.dataset.key === label);
  }
}
