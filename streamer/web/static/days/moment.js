// Chooses a moment to the second: a slider to get near, and buttons for the rest.
import { element, setText } from "../dom.js";
import { secondOf } from "./times.js";

const NUDGES = [
  ["−1 min", -60],
  ["−5 s", -5],
  ["+5 s", 5],
  ["+1 min", 60],
];

/** `onMove` is given each moment, in whole seconds of UTC. */
export function momentPicker(name, [earliest, latest], first, onMove) {
  const min = Math.min(Math.ceil(earliest), Math.round(first));
  const max = Math.max(Math.floor(latest), Math.round(first));
  const slider = element("input", { type: "range", min, max, step: 1, ariaLabel: name });
  const shown = element("b");

  function moveTo(t) {
    slider.value = Math.round(t);
    slider.ariaValueText = secondOf(slider.valueAsNumber);
    setText(shown, slider.ariaValueText);
    onMove(slider.valueAsNumber);
  }

  slider.oninput = () => moveTo(slider.valueAsNumber);
  const nudges = NUDGES.map(([text, seconds]) =>
    element("button", { onclick: () => moveTo(slider.valueAsNumber + seconds) }, text),
  );
  moveTo(first);
  return element(
    "div",
    { className: "moment" },
    element("p", {}, `${name} `, shown),
    slider,
    element("div", { className: "even" }, ...nudges),
  );
}
