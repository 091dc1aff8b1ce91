// The dashboard: the fleet, the study, or the one device that the address names.
import { deviceUrl, poll } from "./api.js";
import { showDevice } from "./device.js";
import "./dialogs.js";
import { byId, setText } from "./dom.js";
import { fleetUrl, showFleet } from "./fleet.js";
import { setModes } from "./modes.js";
import { choices, lastList, onChoice, returnToPlace } from "./study/place.js";
import { showStudy, studyUrl } from "./study/study.js";

const DEVICE_PAUSE_MS = 500;
const FLEET_PAUSE_MS = 1000;
const STUDY_PAUSE_MS = 5000;

function openSection(id, { modes, notice }) {
  for (const section of ["fleet", "study", "device"]) {
    byId(section).hidden = section !== id;
  }
  byId("tabs").hidden = id === "device";
  for (const tab of byId("tabs").children) {
    tab.ariaCurrent = tab.id === `${id}-tab` ? "page" : null;
  }
  setModes(modes);
  setText(byId("notice"), notice);
  byId("notice").hidden = !notice;
}

function showDeviceSection(device) {
  const arrived = byId("device").hidden;
  openSection("device", device);
  showDevice(device);
  if (!arrived) return;
  byId("device").querySelector("a").href = lastList();
  scrollTo(0, 0);
  byId("name").focus();
}

function showFleetSection(overview) {
  openSection("fleet", overview);
  showFleet(overview);
  returnToPlace();
}

function showStudySection(study) {
  openSection("study", study);
  showStudy(study);
  returnToPlace();
}

function nextRequest() {
  const device = new URLSearchParams(location.hash.slice(1)).get("device");
  if (device) {
    return { url: deviceUrl(device), show: showDeviceSection, pauseMs: DEVICE_PAUSE_MS };
  }
  if (choices().view === "study") {
    return { url: studyUrl(), show: showStudySection, pauseMs: STUDY_PAUSE_MS };
  }
  return { url: fleetUrl(), show: showFleetSection, pauseMs: FLEET_PAUSE_MS };
}

const refresh = poll(nextRequest);
addEventListener("hashchange", refresh);
onChoice(refresh);
