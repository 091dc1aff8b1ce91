// The label buttons in the dashboard's view of one device.
import { setClock, steadyNow } from "./clock.js";
import { element } from "./dom.js";
import { LabelButtons } from "./label-buttons.js";
import { Taps } from "./taps.js";

document.head.append(element("link", { rel: "stylesheet", href: "/static/labels.css" }));
const buttons = new LabelButtons(new Taps("taps"));
let shownAt = 0; // each request is made after the last reply was shown

export function showLabelButtons(device) {
  setClock(device.now, shownAt);
  shownAt = steadyNow();
  buttons.show(device);
}
