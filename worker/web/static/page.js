// Ask for /live once a second, and show it.

import { ask, token } from "./api.js";
import { Chart } from "./chart.js";
import { $, terms, update } from "./dom.js";
import { showFlags } from "./flags.js";
import "./trial.js";

const whole = new Intl.NumberFormat("en").format;
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 }).format;
const percent = new Intl.NumberFormat("en", { style: "percent", maximumFractionDigits: 1 }).format;

const throughput = new Chart($("#throughput"), { format: compact, least: 2 });
const lag = new Chart($("#lag"), { format: compact, least: 20 });
const flagRate = new Chart($("#flag-rate"), { format: percent, least: 0.02 });

async function refresh() {
  try {
    const live = await ask("live", { seconds: 5 });
    showLogin(false);
    show(live);
  } catch (error) {
    if (error.status === 401) return showLogin(true);
    showLogin(false);
    status(error.status ? error.message : "No answer", "down");
  }
  setTimeout(refresh, 1000);
}

function showLogin(locked) {
  const refused = locked && Boolean(token.get());
  $("#login").hidden = !locked;
  $("main").hidden = locked;
  $("#wrong-token").hidden = !refused;
  $("#token").ariaInvalid = refused;
  if (!locked) return;
  status(refused ? "Wrong token" : "Locked", "");
  $("#token").focus();
}

function status(text, kind) {
  update($("#status"), [text]);
  $("#status").className = kind;
}

function show({ problem, broker_problem, reload_problem, topic, model, policy, history, flags }) {
  if (broker_problem) status("No answer from Kafka", "cut-off");
  else status(problem ? `Not ready: ${problem}` : "Live", problem ? "" : "live");
  update($("#broker-problem"), broker_problem ? [`${broker_problem}, so the lag is unknown.`] : []);
  update($("#reload-problem"), reload_problem ? [`A change was not applied: ${reload_problem}`] : []);
  update($("#about"), terms({ topic, model, policy }));
  if (!history.length) return;
  showRates(history, topic);
  showFlags(flags, history.at(-1).flagged);
}

/** `history` has running totals, one entry a second. */
function showRates(history, topic) {
  const last = history.at(-1);
  const scored = (totals) => totals.flagged + totals.passed;
  const over = (seconds, measure) => history.slice(1).map((now, before) => ({
    age: last.time - now.time,
    value: measure(now, history[Math.max(before + 1 - seconds, 0)]),
  }));
  const rate = (now, then) => (scored(now) - scored(then)) / (now.time - then.time);
  const share = (now, then) =>
    scored(now) > scored(then) ? (now.flagged - then.flagged) / (scored(now) - scored(then)) : null;

  throughput.show(over(3, rate), "posts a second", "no reading yet");
  lag.show(topic ? over(1, (now) => now.lag) : [], "records behind", topic ? "unknown" : "no broker");
  flagRate.show(over(10, share), "of posts", "no posts");
  update($("#totals"), terms({
    Scored: whole(scored(last)),
    Flagged: whole(last.flagged),
    "Dead letters": topic && whole(last.dead),
    Skipped: topic && whole(last.skipped),
  }));
}

$("#login").onsubmit = (event) => {
  event.preventDefault();
  token.set($("#token").value.trim());
  $("#login").reset();
  $("#wrong-token").hidden = true;
  refresh();
};

refresh();
