// Opens the dialogs, and replays a recording.
import { deviceUrl, request } from "./api.js";
import { byId } from "./dom.js";
import { onSubmit } from "./forms.js";
import "./login.js";
import "./pairing.js";

const NOT_TAKEN = "The service did not take it. Is it running, and the file under 64 MiB?";
const MAX_STEM = 50; // characters of a file's name in a device's id

async function upload({ file, speed }) {
  const [recording] = file.files;
  const device = deviceNamedAfter(recording.name);
  const query = new URLSearchParams({ name: recording.name, speed: speed.value });
  const url = deviceUrl(device, `/replay?${query}`);
  // With no timeout, since a large file takes long.
  await request(url, { method: "POST", body: recording, signal: null });
  byId("replay").close();
  location.hash = `device=${device}`;
  return "";
}

function deviceNamedAfter(fileName) {
  const stem = fileName.replace(/\.[^.]*$/, "");
  const safe = stem.replace(/[^\w-]/g, "_");
  return `replay-${safe.slice(0, MAX_STEM)}`;
}

function takeDroppedFile(event) {
  event.preventDefault();
  if (!event.dataTransfer.files.length) return;
  byId("upload").elements.file.files = event.dataTransfer.files;
  byId("replay").showModal();
  byId("upload").querySelector("button").focus();
}

for (const button of document.querySelectorAll("[data-opens]")) {
  button.onclick = () => byId(button.dataset.opens).showModal();
}
onSubmit("upload", upload, NOT_TAKEN);
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", takeDroppedFile);
