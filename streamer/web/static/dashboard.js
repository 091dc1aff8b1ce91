// The dashboard: the fleet, or the one device that the address names.
import { deviceUrl, poll } from "./api.js";
import { showDevice } from "./device.js";
import "./dialogs.js";
import { byId, setText } from "./dom.js";
import { PAGE, showFleet } from "./fleet.js";
import { setModes } from "./modes.js";

const DEVICE_PAUSE_MS = 500;
const FLEET_PAUSE_MS = 1000;

function search(text) {
  byId("search").value = text;
  refresh();
}

function openSection(id, { modes, notice }) {
  for (const section of ["fleet", "device"]) {
    byId(section).hidden = section !== id;
  }
  setModes(modes);
  setText(byId("notice"), notice);
  byId("notice").hidden = !notice;
}

function showDeviceSection(device) {
  const arrived = byId("device").hidden;
  openSection("device", device);
  showDevice(device);
  if (arrived) byId("name").focus();
}

function showFleetSection(overview) {
  openSection("fleet", overview);
  showFleet(overview, search);
}

function nextRequest() {
  const device = new URLSearchParams(location.hash.slice(1)).get("device");
  if (device) {
    return { url: deviceUrl(device), show: showDeviceSection, pauseMs: DEVICE_PAUSE_MS };
  }
  const query = new URLSearchParams({ limit: PAGE, search: byId("search").value });
  return { url: `/api/overview?${query}`, show: showFleetSection, pauseMs: FLEET_PAUSE_MS };
}

const refresh = poll(nextRequest);
addEventListener("hashchange", refresh);
byId("search").oninput = refresh;
