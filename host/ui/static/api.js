// Calls to the daemon. The token lasts as long as the tab, and is never a cookie, so no other site
// can make the browser send it.

export const token = {
  get: () => sessionStorage.getItem("token"),
  set: (value) => sessionStorage.setItem("token", value),
  forget: () => sessionStorage.removeItem("token"),
};

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

async function request(method, path, { body, signal, headers } = {}) {
  const options = {
    method,
    signal,
    body: JSON.stringify(body),
    headers: new Headers({ Authorization: `Bearer ${token.get()}`, ...headers }),
  };
  const response = await fetch(path, options).catch((error) => {
    throw signal?.aborted ? error : new Error("The daemon does not answer.");
  });
  if (response.ok) return response;
  if (response.status === 401) dispatchEvent(new Event("unauthorized"));
  const { detail = `the server answered ${response.status}` } = await response.json().catch(() => ({}));
  throw Object.assign(new Error(`${detail[0].toUpperCase()}${detail.slice(1)}.`), { status: response.status });
}

// call takes a route such as "GET v1/me". Paths are relative, so that a proxy may add a prefix.
export async function call(route, body, signal) {
  const response = await request(...route.split(" "), { body, signal });
  return response.status === 204 ? null : response.json();
}

// redeem trades the code of a link for a token.
export async function redeem(code) {
  const response = await fetch("login", { method: "POST", body: code });
  if (!response.ok) throw new Error(await response.text());
  token.set(await response.text());
}

// follow yields server-sent events until its reader stops, and resumes if the connection breaks.
// EventSource cannot send a token.
export async function* follow(path) {
  const mostAttempts = 10;
  let last = "0";
  for (let attempts = 0; attempts < mostAttempts; attempts++) {
    try {
      const response = await request("GET", path, { headers: { "Last-Event-ID": last } });
      for await (const block of blocks(response.body)) {
        const [, id, data] = block.match(/^id: (\d+)\ndata: (.*)$/s) ?? [];
        if (!data) continue;
        [last, attempts] = [id, 0];
        yield JSON.parse(data);
      }
    } catch (error) {
      if (error.status < 500) throw error;
    }
    await pause(1000);
  }
  throw new Error("The connection to the daemon was lost, so this answer is incomplete.");
}

async function* blocks(body) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const parts = (unfinished + read.value).split("\n\n");
    unfinished = parts.pop();
    yield* parts;
  }
}
