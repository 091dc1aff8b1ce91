// A traveller's own page: the mode now, and the buttons that label it.
import { deviceUrl, poll } from "./api.js";
import { byId, setText } from "./dom.js";
import { showLabelButtons } from "./labels.js";
import { setModes, showAnswer } from "./modes.js";

const PAUSE_MS = 1000;

const name = decodeURIComponent(location.pathname.split("/").pop());
setText(byId("name"), name);

function show(device) {
  setModes(device.modes);
  showAnswer(device);
  showLabelButtons(device);
}

poll(() => ({ url: deviceUrl(name, "/mode"), show, pauseMs: PAUSE_MS }));
