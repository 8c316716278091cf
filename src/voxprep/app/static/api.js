// Requests to the server. The page's body says where its own requests go.

const ROOT = new URL(document.body.dataset.api, location.href);

/** `code` names the cause, and `words` has the message in each language. */
export class Refusal extends Error {
  constructor(code, message, words) {
    super(message);
    Object.assign(this, { code, words });
  }
}

export const address = (path) => new URL(path, ROOT).href;

/** A POST if there is a body. */
export async function request(path, body, options = {}) {
  const post = {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  };
  let response;
  try {
    response = await fetch(address(path), { ...(body === undefined ? {} : post), ...options });
  } catch (error) {
    throw error.name === "AbortError" ? error : new Refusal("offline", error.message);
  }
  if (response.ok) return response;
  const { code, error, words } = await response.json().catch(() => ({ code: "server" }));
  throw new Refusal(code, error ?? response.statusText, words);
}

export async function ask(path, body, options) {
  return (await request(path, body, options)).json();
}

export const terms = await ask("terms");
