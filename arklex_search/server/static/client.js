// Calls to the server that served this script.

const READ_SECONDS = 20;
const SILENT_SECONDS = 45; // a stream is sent a comment every 10

export const serverAddress = (path) => new URL(`../${path}`, import.meta.url).href;

export const randomId = () =>
  Array.from(crypto.getRandomValues(new Uint32Array(4)), (part) => part.toString(36)).join("");

/** A call that failed. Its status is 0 if the server was not heard from. */
export class Refusal extends Error {
  constructor(status, { type = "", message = "" } = {}, seconds = 0) {
    super(message);
    Object.assign(this, { status, type, retryAt: seconds && Date.now() + 1000 * seconds });
  }
}

const unheard = () => Promise.reject(new Refusal(0));

export class Client {
  /** Called when the server turns the key down. */
  onLocked = () => {};

  constructor(credentials = {}) {
    this.credentials = credentials;
  }

  async call(method, path, body, signal = AbortSignal.timeout(1000 * READ_SECONDS)) {
    const { key, visitor, identity } = this.credentials;
    const given = {
      Authorization: key && `Bearer ${key}`,
      "Content-Type": body && "application/json",
      "X-Identity": identity,
      "X-Visitor": visitor,
    };
    // A character that no header can hold would stop the call, and look like an outage.
    const headers = Object.entries(given).flatMap(([name, value]) => (value ? [[name, value.replace(/[^ -~]/g, "?")]] : []));
    const response = await fetch(serverAddress(path), { method, headers, body: JSON.stringify(body), signal }).catch(unheard);
    if (response.ok) return response;
    const { error } = await response.json().catch(() => ({}));
    if (error?.type === "unauthorized") this.onLocked();
    throw new Refusal(response.status, error, Number(response.headers.get("Retry-After")));
  }

  async get(path) {
    return (await this.call("GET", path)).json().catch(unheard);
  }

  /** The events of one turn, after an `admitted` of our own. Throws unless they end in the answer. */
  async *turn(body, signal) {
    const silence = new AbortController();
    let timer;
    const heard = () => {
      clearTimeout(timer);
      timer = setTimeout(() => silence.abort(), 1000 * SILENT_SECONDS);
    };
    try {
      heard();
      const either = AbortSignal.any([signal, silence.signal]);
      const response = await this.call("POST", "chat", { ...body, today: today(), stream: true }, either);
      yield { type: "admitted" };
      const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
      for (let rest = ""; ; heard()) {
        const { value, done } = await reader.read().catch(unheard);
        if (done) throw new Refusal(0);
        const lines = (rest + value).split("\n");
        rest = lines.pop();
        for (const line of lines.filter((each) => each.startsWith("data: "))) {
          const event = JSON.parse(line.slice("data: ".length));
          if (event.error) throw new Refusal(500, event.error);
          yield event;
          if (event.type === "answer") return;
        }
      }
    } finally {
      clearTimeout(timer);
    }
  }
}

/** The date on the visitor's wall. */
function today() {
  const now = new Date();
  return new Date(now - 60_000 * now.getTimezoneOffset()).toISOString().slice(0, 10);
}
