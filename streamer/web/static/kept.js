// Small values that outlast a reload. A browser that refuses to store them only forgets them.

export function kept(name) {
  try {
    return JSON.parse(localStorage.getItem(name), unpackBytes);
  } catch {
    return null;
  }
}

/** A value of null removes it. */
export function keep(name, value) {
  try {
    if (value === null) localStorage.removeItem(name);
    else localStorage.setItem(name, JSON.stringify(value, packBytes));
  } catch {
    // The storage is blocked or full.
  }
}

function packBytes(_, value) {
  return value instanceof Uint8Array ? { bytes: [...value] } : value;
}

function unpackBytes(_, value) {
  return value?.bytes ? Uint8Array.from(value.bytes) : value;
}
