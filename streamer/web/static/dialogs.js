// Opens the dialogs, and uploads the recordings that are dropped or chosen.
import { reasonFor, request } from "./api.js";
import { byId, setText } from "./dom.js";
import { chosenFiles, chosenFolder, droppedUploads } from "./drops.js";
import { onSubmit } from "./forms.js";
import "./login.js";
import "./pairing.js";
import { showReplay } from "./replays.js";

const MAX_BYTES = 64 * 2 ** 20;
const MAX_FILES = 500;
const OPTIONS = ["speed", "columns", "rate", "unit", "time_unit", "day_first"];
const NO_ANSWER = "The service did not answer. Is it running?";

const form = byId("upload");
let waiting = []; // uploads; those that fail stay, to be tried with other options

function choose(uploads) {
  waiting = uploads;
  setText(byId("chosen"), uploads.map(nameOf).join(", "));
  setText(byId("upload-problem"), "");
}

function nameOf(members) {
  return members[0]?.path.split("/")[0] ?? "";
}

async function uploadAll(fields) {
  if (!waiting.length) return "Drop or choose a recording first.";
  const problems = [];
  const failed = [];
  for (const members of waiting) {
    setText(byId("chosen"), `Reading ${nameOf(members)}…`);
    const { added = [], failures } = await upload(members, fields);
    problems.push(...failures);
    if (added.length) showReplay(added[0]);
    else failed.push(members);
  }
  choose(failed);
  fields.file.value = "";
  fields.folder.value = "";
  if (problems.some((text) => text.includes("“"))) byId("reading").open = true;
  return problems.join("\n");
}

async function upload(members, fields) {
  const body = new Blob(members.map(({ file }) => file));
  if (!members.length) return { failures: ["The folder holds no recording."] };
  if (body.size > MAX_BYTES || members.length > MAX_FILES) {
    const limits = `over 64 MiB or ${MAX_FILES} files`;
    return { failures: [`${nameOf(members)}: it has ${limits}: use \`streamer classify\``] };
  }
  const query = new URLSearchParams(OPTIONS.map((name) => [name, fields[name].value]));
  for (const { path, file } of members) {
    query.append("name", path);
    query.append("size", file.size);
  }
  try {
    // With no timeout, since a large file takes long.
    return await request(`/api/replays?${query}`, { method: "POST", body, signal: null });
  } catch (error) {
    return { failures: [reasonFor(error, NO_ANSWER)] };
  }
}

async function takeDrop(event) {
  event.preventDefault();
  const uploads = await droppedUploads(event.dataTransfer);
  if (!uploads.length) return;
  choose(uploads);
  byId("replay").showModal();
  form.querySelector("button").focus();
}

for (const button of document.querySelectorAll("[data-opens]")) {
  button.onclick = () => byId(button.dataset.opens).showModal();
}
form.elements.file.onchange = ({ target }) => choose(chosenFiles(target));
form.elements.folder.onchange = ({ target }) => choose(chosenFolder(target));
onSubmit("upload", uploadAll);
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", takeDrop);
