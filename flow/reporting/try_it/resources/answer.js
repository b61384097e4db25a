// Showing an answer, or the reason that there is none.

// Input that gets no answer. Its message is for the user.
class Refusal extends Error {}

const byId = (id) => document.getElementById(id);
const show = (id, text) => (byId(id).textContent = text);
const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const quoted = (text) => `\u201c${text.length > 60 ? `${text.slice(0, 57)}...` : text}\u201d`;

// Shows an answer from classify(), or none if it is null. `flag` is a few words that stay in view beside it.
function showAnswer(answer, notices, flag) {
  const none = "\u2013";
  show("try-label", answer ? model.classes[answer.label] : none);
  show("try-input-codes", answer ? answer.codes.join(" ") : none);
  show("try-output-codes", answer ? [answer.label, ...answer.outputs].join(" ") : none);
  document.querySelectorAll("#try-it .output").forEach((cell, n) => (cell.textContent = answer?.values[n] ?? none));
  if (byId("try-softmax")) {
    const odds = answer?.values.map((score) => Math.exp(score - answer.values[answer.label]));
    show("try-softmax", answer ? (1 / sum(odds)).toFixed(4) : none);
  }
  show("try-notice", notices.join(" "));
  show("try-flag", flag);
}

const showRefusal = (message) => showAnswer(null, [message], "no answer: see below");
