// The dialogs that connect a phone and replay a recording.
import { deviceUrl, reasonFor, request } from "./api.js";
import { byId, definitions, element, setText } from "./dom.js";

const LOOPBACK_ONLY =
  "Only this computer can reach the service. For a phone, start it again with: streamer run --lan";
const NOT_TAKEN = "The service did not take it. Is it running, and the file under 64 MiB?";
const MAX_STEM = 50; // characters of a file's name in a device's id

/** `act` takes the form's fields, and returns a problem to show or "". */
function onSubmit(id, act) {
  const form = byId(id);
  const problem = byId(`${id}-problem`);
  const button = form.querySelector("button");
  form.onsubmit = async (event) => {
    event.preventDefault();
    setText(problem, "");
    button.disabled = true;
    try {
      setText(problem, await act(form.elements));
    } catch (error) {
      setText(problem, reasonFor(error, NOT_TAKEN));
    }
    button.disabled = false;
  };
}

async function pair({ device }) {
  const url = deviceUrl(device.value, "/pair");
  const { reachable, guides } = await request(url, { method: "POST" });
  byId("guides").replaceChildren(...guides.map(guideSection));
  return reachable ? "" : LOOPBACK_ONLY;
}

function guideSection({ app, steps, settings, qr }) {
  const words = element(
    "div",
    {},
    element("h3", {}, app),
    element("p", {}, steps),
    element("dl", {}, ...definitions(Object.entries(settings))),
  );
  const section = element("section", { className: "guide" }, words);
  if (qr) section.append(element("img", { src: qr, alt: `QR code for ${app}` }));
  return section;
}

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
onSubmit("pair", pair);
onSubmit("upload", upload);
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", takeDroppedFile);
