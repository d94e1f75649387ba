// The HTTP API, as /openapi.json describes it. A `signal` abandons a request.

const PATIENCE_MS = 120_000;
const EDITING_MS = 1_800_000;

export class ApiError extends Error {
  // The status is 0 if no answer came.
  constructor(status, { error, code } = {}) {
    super(error);
    Object.assign(this, { status, code });
  }
}

export const useToken = (token) => sessionStorage.setItem("token", token);

async function call(method, path, { query = {}, json, body, signal, patience = PATIENCE_MS } = {}) {
  const token = sessionStorage.getItem("token");
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  if (json) [headers["Content-Type"], body] = ["application/json", JSON.stringify(json)];
  const given = Object.entries(query).flatMap(([name, value]) =>
    [value ?? []].flat().map((each) => [name, each]),
  );
  const limit = new AbortController();
  const timer = setTimeout(() => limit.abort(), patience);
  signal?.throwIfAborted();
  signal?.addEventListener("abort", () => limit.abort());
  let response, content;
  try {
    const url = `api/${path}?${new URLSearchParams(given)}`;
    response = await fetch(url, { method, headers, body, signal: limit.signal });
    const isJson = response.headers.get("Content-Type") === "application/json";
    content = await (isJson && response.status !== 204 ? response.json() : response.blob());
  } catch {
    throw new ApiError(0);
  } finally {
    clearTimeout(timer);
  }
  signal?.throwIfAborted();
  if (!response.ok) throw new ApiError(response.status, content);
  return content;
}

export const about = () => call("GET", "model", { patience: 4000 });

export const thumbnail = (query) => call("GET", "thumbnail", { query });

export function teach(query, files, signal) {
  const body = new FormData();
  for (const file of files) body.append("file", file);
  return call("POST", "parts", { query, body, signal, patience: EDITING_MS });
}

const edit = (method, path, query, signal) =>
  call(method, path, { query, signal, patience: EDITING_MS });

export const part = (label, signal) => call("GET", "parts", { query: { label }, signal });
export const remove = (label, signal) => edit("DELETE", "parts", { label }, signal);
export const rename = (label, to, signal) => edit("PATCH", "parts", { label, to }, signal);
export const removePhoto = (label, name, signal) =>
  edit("DELETE", "parts/photos", { label, name }, signal);

export const review = (entry, label, signal) =>
  edit("PUT", `log/${entry}/review`, { label }, signal);
export const takeBackReview = (entry, signal) => edit("DELETE", `log/${entry}/review`, {}, signal);

// Recognitions and scenes are opened, fed and ended alike.
const collection = (path, always) => ({
  start: (options, signal) =>
    call("POST", path, { json: { explain: true, log: true, ...always, ...options }, signal }),
  latest: (id, signal) => call("GET", `${path}/${id}`, { signal }),
  upload: (id, query, body, signal) => call("POST", `${path}/${id}/views`, { query, body, signal }),
  view: (id, number) => call("GET", `${path}/${id}/views/${number}`),
  // If this fails, it expires by itself.
  end: (id) => call("DELETE", `${path}/${id}`).catch(() => {}),
});

export const recognitions = collection("recognitions", { by_hand: true });
export const scenes = collection("scenes");

export const takeBack = (id, number, signal) =>
  call("DELETE", `recognitions/${id}/views/${number}`, { signal });

export const likeness = (id, number, label) =>
  call("GET", `recognitions/${id}/views/${number}/likeness`, { query: { label } });

export const heat = (id, number) => call("GET", `recognitions/${id}/views/${number}/heat`);

export const evidence = (id) => call("GET", `recognitions/${id}/evidence`);

export const turntable = (id, query, signal) =>
  call("GET", `recognitions/${id}/turntable`, { query, signal });

export const log = (before, limit, signal) =>
  call("GET", "log", { query: { before, limit }, signal });

export const loggedView = (entry, number) => call("GET", `log/${entry}/views/${number}`);

export const logAsCsv = (signal) => call("GET", "log.csv", { signal });
