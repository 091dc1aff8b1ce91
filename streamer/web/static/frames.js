// Packs samples into compact frames (ACC2).
//
// A frame has one even rate, and a browser's events do not. So a frame ends where an even rate
// would move a sample too far from its event. No value is interpolated, and a gap stays a gap.

const MAGIC = new TextEncoder().encode("ACC2");
const HEADER_BYTES = 20;
const SAMPLE_BYTES = 6;
const SCALE = 0.005; // m/s² in one count: it reaches 16 g, and keeps Chrome's steps of 0.1 exact
const MOST_COUNTS = 32767;
const MOST_MOVED_S = 0.01;
const LONGEST_STEP_S = 0.1;
const LONE_RATE = 60;

/** `samples` are {t, xyz}, in rising time. */
export function framesOf(samples) {
  const frames = [];
  let rest = samples;
  while (rest.length) {
    let count = rest.length;
    while (!isEven(rest.slice(0, count))) count -= 1;
    frames.push(encode(rest.slice(0, count)));
    rest = rest.slice(count);
  }
  return frames;
}

function rateOf(samples) {
  if (samples.length < 2) return LONE_RATE;
  return (samples.length - 1) / (samples.at(-1).t - samples[0].t);
}

function isEven(samples) {
  const step = 1 / rateOf(samples);
  const isNear = ({ t }, place) => Math.abs(samples[0].t + place * step - t) <= MOST_MOVED_S;
  return step > 0 && step <= LONGEST_STEP_S && samples.every(isNear);
}

function encode(samples) {
  const bytes = new Uint8Array(HEADER_BYTES + SAMPLE_BYTES * samples.length);
  const view = new DataView(bytes.buffer);
  bytes.set(MAGIC);
  view.setFloat64(4, samples[0].t, true);
  view.setFloat32(12, rateOf(samples), true);
  view.setFloat32(16, SCALE, true);
  for (const [place, value] of samples.flatMap(({ xyz }) => xyz).entries()) {
    const counts = Math.min(Math.max(Math.round(value / SCALE), -MOST_COUNTS), MOST_COUNTS);
    view.setInt16(HEADER_BYTES + 2 * place, counts, true);
  }
  return bytes;
}
