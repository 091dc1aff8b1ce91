// The names under which a device's own page keeps things in the browser.

export const device = decodeURIComponent(location.pathname.split("/").pop());

export const FRAMES = `frames ${device}`;
export const TAPS = `taps ${device}`;
export const LAST_KNOWN = `last known ${device}`;
export const LAST_MEASURED = `last measured ${device}`;
