// "Try a post". Only the person who types a post sees it, and it is not counted.

import { ask } from "./api.js";
import { $, html } from "./dom.js";
import { fullVerdict, revealEvidence } from "./verdicts.js";

let latestTrial = 0;

function showResult(kind, children) {
  $("#result").className = kind;
  $("#result").replaceChildren(...children);
  revealEvidence($("#result"));
}

$("#post").onkeydown = (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) $("#try").requestSubmit();
};

$("#try").onsubmit = async (event) => {
  event.preventDefault();
  const trial = ++latestTrial;
  let kind = "", children;
  showResult("", [html("p", { class: "quiet" }, "Scoring…")]);
  try {
    const { verdicts: [verdict] } = await ask("try", { body: { posts: [$("#post").value] }, seconds: 20 });
    [kind, children] = [verdict.flagged ? "flagged" : "passed", fullVerdict(verdict)];
  } catch (error) {
    children = [html("p", { class: "error" }, error.message.replace(/^posts\[0\]: /, ""))];
  }
  if (trial === latestTrial) showResult(kind, children);
};
