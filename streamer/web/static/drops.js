// Turns what was dropped or chosen into uploads: one for each file, and one for each folder.
// An upload is a list of `{path, file}`.

const RECORDING = /\.(csv|tsv|txt|zip|json|parquet|xlsx?)(\.gz)?$/i;

/** Call it within the event, since the browser then takes the items away. */
export function droppedUploads({ items }) {
  const dropped = [...items].filter(({ kind }) => kind === "file");
  return Promise.all(
    dropped.map((item) => {
      const entry = item.webkitGetAsEntry();
      return entry?.isDirectory ? filesUnder(entry) : [memberOf(item.getAsFile())];
    }),
  );
}

export function chosenFiles({ files }) {
  return [...files].map((file) => [memberOf(file)]);
}

export function chosenFolder({ files }) {
  return [[...files].filter(({ name }) => mayBeRecording(name)).map(memberOf)];
}

function memberOf(file) {
  return { path: file.webkitRelativePath || file.name, file };
}

/** An export's sound and pictures would only use up the limit. */
function mayBeRecording(name) {
  return RECORDING.test(name) && !name.startsWith(".");
}

async function filesUnder(entry) {
  if (entry.isDirectory) {
    const inside = await entriesOf(entry.createReader());
    return (await Promise.all(inside.map(filesUnder))).flat();
  }
  if (!mayBeRecording(entry.name)) return [];
  const file = await new Promise((resolve, reject) => entry.file(resolve, reject));
  return [{ path: entry.fullPath.slice(1), file }];
}

/** A reader gives them a hundred at a time. */
async function entriesOf(reader) {
  const some = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
  return some.length ? [...some, ...(await entriesOf(reader))] : [];
}
