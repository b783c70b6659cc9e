// Requests to the server. Each failure becomes an error whose message a reader can act on.

export const token = {
  get: () => sessionStorage.getItem("token"),
  set: (value) => sessionStorage.setItem("token", value),
};

/** GET `path`, or POST `body` to it. An error has a `status` if the server answered. */
export async function ask(path, { body, seconds }) {
  let response, answer;
  try {
    response = await fetch(path, {
      method: body ? "POST" : "GET",
      body: body && JSON.stringify(body),
      headers: token.get() ? { Authorization: `Bearer ${token.get()}` } : {},
      signal: AbortSignal.timeout(1000 * seconds),
    });
    answer = await response.json();
  } catch (error) {
    if (error.name === "TimeoutError") throw new Error(`The server did not answer in ${seconds} s.`);
    if (!response) throw new Error("The server cannot be reached.");
  }
  if (response.ok && answer) return answer;
  // A proxy's error page has no message of ours.
  const message = answer?.error?.message ?? `The server's answer cannot be read (HTTP ${response.status}).`;
  throw Object.assign(new Error(message), { status: response.status });
}
