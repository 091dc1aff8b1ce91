// Dates and times in the browser's zone. A date is text, such as 2025-06-02.

export const ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;

const DAY_MS = 86_400_000;
const MINUTE = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
const SECOND = { ...MINUTE, second: "2-digit" };
const DATE = { day: "numeric", month: "short" };

function writer(options) {
  const format = new Intl.DateTimeFormat(undefined, options);
  return (utc) => format.format(1000 * Math.round(utc));
}

export const minuteOf = writer(MINUTE);
export const secondOf = writer(SECOND);
export const shortDate = writer(DATE);
export const longDate = writer({ weekday: "long", day: "numeric", month: "long" });
export const dateAndTime = writer({ ...DATE, year: "numeric", ...SECOND });

export function dateAfter(date, days) {
  return new Date(Date.parse(date) + days * DAY_MS).toISOString().slice(0, 10);
}

/** As 45 s, 12 min or 2 h 5 min. */
export function length(seconds) {
  if (Math.round(seconds) < 60) return `${Math.round(seconds)} s`;
  const minutes = Math.round(seconds / 60);
  if (minutes < 60) return `${minutes} min`;
  const hours = `${Math.floor(minutes / 60)} h`;
  return minutes % 60 ? `${hours} ${minutes % 60} min` : hours;
}
