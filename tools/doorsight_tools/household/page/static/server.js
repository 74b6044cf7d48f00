// Talks to the server. Changes go one at a time and in order, so that quick answers neither cross nor vanish.

export const state = {people: [], doors: []};
export const events = new EventTarget();
let queue = Promise.resolve(), unsent = 0;

async function call(path, options) {
  let response;
  try {
    response = await fetch(`api/${path}`, options);
  } catch {
    throw new Error("Doorsight does not answer; check that it is running, and try again");
  }
  if (response.status === 401) location.reload();
  const answer = await response.json().catch(() => ({error: `Doorsight answered ${response.status}; reload the page`}));
  if (!response.ok) throw Object.assign(new Error(answer.error), {similar: answer.similar});
  return answer;
}

export const get = (path, query = {}) => call(`${path}?${new URLSearchParams(query)}`);

export function post(path, content = {}) {
  const send = () => call(path, {
    method: "POST",
    headers: {"X-CSRF-Token": state.token ?? ""},
    body: content instanceof Blob ? content : JSON.stringify(content),
  });
  unsent++;
  const result = queue.then(send).finally(() => {
    if (--unsent === 0) events.dispatchEvent(new Event("changed"));
  });
  queue = result.catch(() => {});
  return result;
}

addEventListener("beforeunload", event => unsent && event.preventDefault());
