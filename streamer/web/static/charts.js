import { colourOf } from "./modes.js";

const TRACE_S = 10;
const AXES = [["#d55e00", []], ["#009e73", [6, 2]], ["#2f8fd8", [2, 1.5]]];

function blank(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui";
  pen.fillStyle = pen.strokeStyle = getComputedStyle(canvas).color;
  return { pen, width, height };
}

/** `rows` are [seconds before now, x, y, z]. */
export function drawTrace(canvas, rows) {
  const { pen, width, height } = blank(canvas);
  if (!rows.length) return pen.fillText("Waiting for samples", 8, height / 2);
  const reach = 5 * Math.ceil(Math.max(10, ...rows.flatMap(([, ...axes]) => axes.map(Math.abs))) / 5);
  const x = (t) => 32 + (width - 32) * (1 + t / TRACE_S), y = (value) => height / 2 - (value / reach) * (height / 2 - 8);
  pen.textAlign = "right";
  for (const level of [-reach, 0, reach]) {
    pen.fillText(level, 26, y(level) + 4);
    pen.fillRect(32, y(level), width, 0.3);
  }
  AXES.forEach(([colour, dashes], axis) => {
    Object.assign(pen, { strokeStyle: colour, lineWidth: 1.3 });
    pen.setLineDash(dashes);
    pen.beginPath();
    rows.forEach((row, i) => pen[i && row[0] - rows[i - 1][0] <= 1 ? "lineTo" : "moveTo"](x(row[0]), y(row[axis + 1])));
    pen.stroke();
  });
}

/** Stacked, with time running from `from` to 0 at the newest prediction. */
export function drawProbabilities(canvas, predictions, from, hop) {
  const { pen, width, height } = blank(canvas);
  for (const { t, probabilities } of predictions) {
    const right = width * (1 - (t - predictions.at(-1).t) / from), size = (width * hop) / -from;
    let top = 0;
    for (const [mode, share] of Object.entries(probabilities)) {
      pen.fillStyle = colourOf(mode);
      pen.fillRect(Math.floor(right - size), top, Math.ceil(size) + 1, share * height + 0.5);
      top += share * height;
    }
  }
}
