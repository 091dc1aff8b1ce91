// Numbers and times as the pages show them.

export function percent(share) {
  return `${Math.round(100 * share)}%`;
}

export function count(number) {
  return number.toLocaleString("en");
}

export function timeOfDay(utcSeconds) {
  return new Date(1000 * utcSeconds).toLocaleTimeString();
}

/** As 1:05, or 2:01:05. */
export function duration(totalSeconds) {
  const whole = Math.max(Math.round(totalSeconds), 0);
  const hours = Math.floor(whole / 3600);
  const minutes = Math.floor(whole / 60) % 60;
  const seconds = whole % 60;
  if (hours) return `${hours}:${twoDigits(minutes)}:${twoDigits(seconds)}`;
  return `${minutes}:${twoDigits(seconds)}`;
}

function twoDigits(number) {
  return String(number).padStart(2, "0");
}
