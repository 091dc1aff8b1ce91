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

/** As "12 min", "3.5 h" or "1,200 h". */
export function hours(seconds) {
  if (seconds < 3600) return `${Math.round(seconds / 60)} min`;
  const maximumFractionDigits = seconds < 360_000 ? 1 : 0;
  return `${(seconds / 3600).toLocaleString("en", { maximumFractionDigits })} h`;
}

export function ago(seconds) {
  if (seconds < 60) return "just now";
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ago`;
  if (seconds < 2 * 86_400) return `${Math.floor(seconds / 3600)} h ago`;
  return `${count(Math.floor(seconds / 86_400))} days ago`;
}

function twoDigits(number) {
  return String(number).padStart(2, "0");
}
