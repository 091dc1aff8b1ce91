// The day that the address names, as in #device=p07&day=2025-06-02.

function parts() {
  return new URLSearchParams(location.hash.slice(1));
}

/** Null for the device's latest day. */
export function chosenDate() {
  return parts().get("day");
}

/** Back still leaves the device, however many days were looked at. */
export function chooseDate(date) {
  const address = parts();
  address.set("day", date);
  history.replaceState(history.state, "", `#${address}`);
}
