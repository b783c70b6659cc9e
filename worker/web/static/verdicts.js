// A verdict as a row of the latest flags, or in full as the answer to a tried post.

import { html } from "./dom.js";

const CATEGORIES = { HATE: "Hate", OFFN: "Offence", PRFN: "Profanity" };
const REASONS = { deny_term: "Denied term", harm: "Flagged for a harm", near_miss: "Near miss", audit: "Audit sample" };
// A text that is longer than this keeps only the CONTEXT on each side of a mark.
const LONG_TEXT = 500, CONTEXT = 80;

export function flagRow(flag) {
  const time = new Date(flag.time * 1000).toLocaleTimeString([], { hourCycle: "h23" });
  return html("li", { class: "flagged" },
    html("span", { class: "tag", title: "Score" }, flag.score.toFixed(2)),
    markedText(flag),
    html("time", { class: "quiet" }, time),
    facts(flag, `id ${flag.id}`, Object.entries(flag.harms).map(harmChip)),
  );
}

export function fullVerdict(verdict) {
  const threshold = { class: "bar score", "--threshold": `${100 * verdict.threshold}%` };
  const harms = Object.entries(verdict.harms).map(([name, value]) => [harmName(name), value]);
  // These are probabilities given HOF, so they say nothing of a post that has no category.
  const categories = Object.entries(verdict.category ? CATEGORIES : {})
    .map(([name, shown]) => [shown, verdict.scores[name]]);
  return [
    html("div", { class: "heading" },
      html("span", { class: "tag" }, verdict.flagged ? "Flagged" : "Not flagged"),
      facts(verdict, `threshold ${verdict.threshold.toFixed(2)}`),
    ),
    markedText(verdict),
    html("dl", { class: "bars" },
      bar("Score", verdict.score, threshold),
      ...(harms.length ? harms : categories).map(([name, value]) => bar(name, value)),
    ),
  ];
}

/** Scroll each post inside `node` to its strongest mark, if that is out of sight. */
export function revealEvidence(node) {
  for (const post of node.querySelectorAll(".post")) {
    const mark = post.querySelector(".strongest");
    if (mark && mark.offsetTop + mark.offsetHeight > post.clientHeight) {
      post.scrollTop = mark.offsetTop - post.clientHeight / 3;
    }
  }
}

function harmName(name) {
  return name.replaceAll("_", " ").replace(/^./, (first) => first.toUpperCase());
}

function harmChip([name, value]) {
  return html("span", { class: "harm" }, `${harmName(name)} ${value.toFixed(2)}`);
}

function bar(name, value, attributes = { class: "bar" }) {
  return html("div", {},
    html("dt", {}, name),
    html("dd", { ...attributes, "--value": `${100 * value}%` }),
    html("dd", {}, value.toFixed(2)),
  );
}

function facts({ category, reason, lang, lang_supported }, last, chips = []) {
  const language = lang_supported === false ? `${lang} (not supported)` : lang !== "und" && lang;
  const known = [CATEGORIES[category], REASONS[reason], language, last].filter(Boolean);
  return html("p", { class: "facts quiet" }, ...chips, ...known.map((fact) => html("span", {}, fact)));
}

function markedText({ text, evidence }) {
  if (text == null) return html("p", { class: "post withheld" }, "The policy withholds the text.");
  const points = Array.from(text); // Offsets count code points, and a string's indexes do not.
  const strongest = Math.max(...evidence.map((span) => span.weight)) || 1;
  const post = html("p", { class: "post", dir: "auto" });
  const unmarked = (from, to) => {
    const whole = !evidence.length || points.length <= LONG_TEXT || to - from <= 3 * CONTEXT;
    if (whole) return points.slice(from, to).join("");
    const head = from > 0 ? points.slice(from, from + CONTEXT) : [];
    const tail = to < points.length ? points.slice(to - CONTEXT, to) : [];
    return [...head, "…", ...tail].join("");
  };
  let done = 0;
  for (const { start, end, weight } of evidence.toSorted((a, b) => a.start - b.start)) {
    if (end <= done) continue;
    const from = Math.max(start, done), look = { "--weight": weight / strongest };
    const mark = html("mark", { ...look, title: `Weight ${weight.toFixed(2)}` });
    mark.classList.toggle("strongest", weight === strongest);
    mark.append(points.slice(from, end).join(""));
    post.append(unmarked(done, from), mark);
    done = end;
  }
  post.append(unmarked(done, points.length));
  return post;
}
