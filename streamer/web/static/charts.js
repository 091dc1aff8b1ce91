// The two canvases of a device's view.
import { colourOf } from "./modes.js";

const TRACE_S = 10;
const MAX_GAP_S = 1; // a longer gap breaks the line
const LEAST_REACH = 10; // m/s²
const REACH_STEP = 5;
const LEFT_PX = 32; // room for the scale
const MARGIN_PX = 8;
const PALE = 0.45;
const AXES = [
  { colour: "#d55e00", dashes: [] },
  { colour: "#009e73", dashes: [6, 2] },
  { colour: "#2f8fd8", dashes: [2, 1.5] },
];

function blank(canvas) {
  const width = canvas.clientWidth;
  const height = canvas.clientHeight;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui";
  pen.fillStyle = getComputedStyle(canvas).color;
  return { pen, width, height };
}

/** The end of the scale: a round number that no sample passes. */
function reachOf(rows) {
  const sizes = rows.flatMap(([, ...xyz]) => xyz.map(Math.abs));
  return REACH_STEP * Math.ceil(Math.max(LEAST_REACH, ...sizes) / REACH_STEP);
}

/** `rows` are [seconds before now, x, y, z]. */
export function drawTrace(canvas, rows) {
  const { pen, width, height } = blank(canvas);
  const middle = height / 2;
  if (!rows.length) {
    pen.fillText("Waiting for samples", MARGIN_PX, middle);
    return;
  }
  const reach = reachOf(rows);
  const x = (t) => LEFT_PX + (width - LEFT_PX) * (1 + t / TRACE_S);
  const y = (value) => middle - (value / reach) * (middle - MARGIN_PX);

  pen.textAlign = "right";
  for (const level of [-reach, 0, reach]) {
    pen.fillText(level, LEFT_PX - 6, y(level) + 4);
    pen.fillRect(LEFT_PX, y(level), width, 0.3);
  }

  pen.lineWidth = 1.3;
  for (const [axis, { colour, dashes }] of AXES.entries()) {
    pen.strokeStyle = colour;
    pen.setLineDash(dashes);
    pen.beginPath();
    let previous = -Infinity;
    for (const [t, ...xyz] of rows) {
      if (t - previous <= MAX_GAP_S) {
        pen.lineTo(x(t), y(xyz[axis]));
      } else {
        pen.moveTo(x(t), y(xyz[axis]));
      }
      previous = t;
    }
    pen.stroke();
  }
}

/**
 * Stacked, with time running from `from` to 0. Each prediction has its `end` on that scale.
 * Before them only the modes are known: those `spans`, as [start, mode], are drawn pale.
 */
export function drawProbabilities(canvas, predictions, spans, from, hop) {
  const { pen, width, height } = blank(canvas);
  const x = (t) => width * (1 - t / from);
  pen.globalAlpha = PALE;
  for (const [place, [start, mode]] of spans.entries()) {
    const [end] = spans[place + 1] ?? [0];
    pen.fillStyle = colourOf(mode);
    if (mode) pen.fillRect(x(start), 0, x(end) - x(start), height);
  }
  pen.globalAlpha = 1;
  const columnWidth = (width * hop) / -from;
  for (const { end, probabilities } of predictions) {
    const left = Math.floor(x(end) - columnWidth);
    let top = 0;
    for (const [mode, share] of Object.entries(probabilities)) {
      pen.fillStyle = colourOf(mode);
      // Each box overlaps the next a little, so that no seam shows.
      pen.fillRect(left, top, Math.ceil(columnWidth) + 1, share * height + 0.5);
      top += share * height;
    }
  }
}
