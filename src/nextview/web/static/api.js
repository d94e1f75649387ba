// The HTTP API, as /openapi.json describes it.

export class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const useToken = (token) => sessionStorage.setItem("token", token);

async function call(method, path, { query = {}, headers = {}, ...rest } = {}) {
  const token = sessionStorage.getItem("token");
  if (token) headers.Authorization = `Bearer ${token}`;
  const given = new URLSearchParams(Object.entries(query).filter(([, value]) => value !== null));
  let response;
  try {
    response = await fetch(`api/${path}?${given}`, { method, headers, ...rest });
  } catch {
    throw new ApiError(0, "The server does not answer. Check that it is running, and try again.");
  }
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({ error: `Error ${response.status}.` }));
  throw new ApiError(response.status, problem.error);
}

const json = async (...request) => (await call(...request)).json();
const blob = async (...request) => (await call(...request)).blob();

export const about = () => json("GET", "model");

export const start = () =>
  json("POST", "recognitions", {
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ by_hand: true, explain: true }),
  });

// If this fails, the recognition expires by itself.
export const end = (id) => call("DELETE", `recognitions/${id}`, { keepalive: true }).catch(() => {});

export const upload = (id, view, image) =>
  json("POST", `recognitions/${id}/views`, { query: view, body: image });

export const evidence = (id) => json("GET", `recognitions/${id}/evidence`);

export const turntable = (id, view) => blob("GET", `recognitions/${id}/turntable`, { query: view });

export const thumbnail = ({ label, face, azimuth }) =>
  blob("GET", "thumbnail", { query: { label, face, azimuth } });
