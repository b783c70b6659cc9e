// Ask for /live once a second and show it; send a tried post to /v1/classify.

import { Chart } from "./chart.js";
import { html, terms } from "./dom.js";
import { flagRow, fullVerdict } from "./verdicts.js";

const $ = (selector) => document.querySelector(selector);
const whole = new Intl.NumberFormat("en").format;
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 }).format;
const percent = new Intl.NumberFormat("en", { style: "percent", maximumFractionDigits: 1 }).format;

const throughput = new Chart($("#throughput"), { format: compact, least: 2 });
const lag = new Chart($("#lag"), { format: compact, least: 20 });
const flagRate = new Chart($("#flag-rate"), { format: percent, least: 0.02 });
let paused = false, newestShown = null, latestTry = 0;

async function ask(path, body) {
  const token = sessionStorage.getItem("token");
  const response = await fetch(path, {
    method: body ? "POST" : "GET",
    body: body && JSON.stringify(body),
    headers: token ? { Authorization: `Bearer ${token}` } : {},
    signal: AbortSignal.timeout(body ? 60_000 : 5_000),
  });
  const answer = await response.json();
  if (!response.ok) throw Object.assign(new Error(answer.error.message), { code: response.status });
  return answer;
}

async function refresh() {
  let locked = false;
  try {
    show(await ask("live"));
  } catch (error) {
    locked = error.code === 401;
    if (locked) status(sessionStorage.getItem("token") ? "Wrong token" : "Locked", "");
    else status(error.code ? error.message : "No answer", "down");
  }
  $("#login").hidden = !locked;
  $("main").hidden = locked;
  if (locked) $("#token").focus();
  else setTimeout(refresh, 1000);
}

function status(text, kind) {
  if ($("#status").textContent !== text) $("#status").textContent = text;
  $("#status").className = kind;
}

function show({ problem, topic, model, policy, history, flags }) {
  status(problem ? `Not ready: ${problem}` : "Live", problem ? "" : "live");
  const about = terms({ topic, model, policy });
  // Left alone unless it changes, so that it can be selected and copied.
  if ($("#about").textContent !== about.map((row) => row.textContent).join("")) {
    $("#about").replaceChildren(...about);
  }
  showRates(history, topic);
  if (!paused && flags[0]?.time !== newestShown) {
    newestShown = flags[0]?.time;
    $("#flags").replaceChildren(...flags.map(flagRow));
    $("#no-flags").hidden = flags.length > 0;
  }
}

/** `history` has running totals, one entry a second. */
function showRates(history, topic) {
  const last = history.at(-1);
  if (!last) return;
  const scored = (totals) => totals.flagged + totals.passed;
  const over = (seconds, measure) => history.slice(1).map((now, before) => ({
    age: last.time - now.time,
    value: measure(now, history[Math.max(before + 1 - seconds, 0)]),
  }));
  const rate = (now, then) => (scored(now) - scored(then)) / (now.time - then.time);
  const share = (now, then) =>
    scored(now) > scored(then) ? (now.flagged - then.flagged) / (scored(now) - scored(then)) : null;

  throughput.show(over(3, rate), "posts a second");
  lag.show(topic ? over(1, (now) => now.lag) : [], topic ? "records behind" : "no broker");
  flagRate.show(over(10, share), "of posts");
  $("#totals").replaceChildren(...terms({
    Scored: whole(scored(last)),
    Flagged: whole(last.flagged),
    "Dead letters": topic && whole(last.dead),
    Skipped: topic && whole(last.skipped),
  }));
}

$("#login").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", $("#token").value.trim());
  $("#login").reset();
  refresh();
};

$("#pause").onclick = () => {
  paused = !paused;
  $("#pause").textContent = paused ? "Resume" : "Pause";
};

$("#post").onkeydown = (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) $("#try").requestSubmit();
};

$("#try").onsubmit = async (event) => {
  event.preventDefault();
  const thisTry = ++latestTry;
  let kind = "", shown;
  try {
    const { verdicts } = await ask("v1/classify", { posts: [{ id: "tried", text: $("#post").value }] });
    [kind, shown] = [verdicts[0].flagged ? "flagged" : "passed", fullVerdict(verdicts[0])];
  } catch (error) {
    shown = [html("p", { class: "error" }, error.code ? error.message : "The server did not answer.")];
  }
  if (thisTry !== latestTry) return;
  $("#result").className = kind;
  $("#result").replaceChildren(...shown);
};

refresh();
