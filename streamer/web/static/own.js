import { deviceUrl, poll } from "./api.js";
import { byId, setText } from "./dom.js";
import { showLabelButtons } from "./labels.js";
import { answer, explanation, setModes } from "./modes.js";

const name = decodeURIComponent(location.pathname.split("/").pop());
setText(byId("name"), name);

function show(device) {
  setModes(device.modes);
  byId("answer").replaceChildren(answer(device));
  setText(byId("why"), explanation(device));
  showLabelButtons(device);
}

poll(() => ({ url: deviceUrl(name, "/mode"), show, pause: 1000 }));
