// The chart of a device's last minutes. It goes by UTC, which runs on when a clock jumps.
import { drawProbabilities } from "./charts.js";
import { length } from "./days/times.js";
import { byId, setText } from "./dom.js";
import { badge, drawRibbon } from "./modes.js";
import { percent } from "./text.js";

const SHORTEST_SPAN_S = 60;
const LONGEST_SPAN_S = 300;
const USUAL_HOP_S = 1;

export function showPredictions(device) {
  const hop = hopOf(device.predictions);
  const predictions = device.predictions
    .map((one) => ({ ...one, end: one.utc - device.utc }))
    .filter(({ end }) => -LONGEST_SPAN_S < end && end <= 0);
  const changesOf = (field) =>
    predictions
      .filter((one, i) => one[field] !== predictions[i - 1]?.[field])
      .map((one) => [one.end - hop, one[field]]);

  const modes = continued(continued(spansOfLegs(device), device.ribbon ?? []), changesOf("mode"));
  const [earliest] = modes[0] ?? [0];
  const from = Math.max(-LONGEST_SPAN_S, Math.min(-SHORTEST_SPAN_S, earliest));
  drawProbabilities(byId("probabilities"), predictions, modes, from, hop);
  drawRibbon(byId("raw"), changesOf("raw"), from);
  drawRibbon(byId("smoothed"), modes, from);
  setText(byId("charted"), `its last ${length(-from)}; pale where only the mode is known`);

  const legend = device.modes.map(({ name }) => {
    const share = predictions.at(-1)?.probabilities[name];
    return badge(name, share === undefined ? name : `${name} ${percent(share)}`);
  });
  byId("legend").replaceChildren(...legend);
}

/** As [start, mode], in seconds before the newest prediction. */
function spansOfLegs({ legs, utc }) {
  return legs
    .filter((leg) => utc - LONGEST_SPAN_S < leg.end_utc && leg.start_utc < utc)
    .flatMap((leg) => [
      [leg.start_utc - utc, leg.mode],
      [Math.min(leg.end_utc - utc, 0), ""],
    ]);
}

/** The earlier spans, as far as the later ones begin, and then those. */
function continued(earlier, later) {
  const [seam] = later[0] ?? [0];
  const spans = [...earlier.filter(([start]) => start < seam), ...later];
  return spans.filter(([, mode], place) => mode !== spans[place - 1]?.[1]);
}

/** The shortest step from one prediction to the next. */
function hopOf(predictions) {
  const steps = predictions.slice(1).map(({ t }, i) => t - predictions[i].t);
  const hops = steps.filter((step) => step > 0 && step <= SHORTEST_SPAN_S);
  return hops.length ? Math.min(...hops) : USUAL_HOP_S;
}
