// Showing an answer, or the reason that there is none.

// Input that gets no answer. Its message is for the user.
class Refusal extends Error {}

const byId = (id) => document.getElementById(id);
const show = (id, text) => (byId(id).textContent = text);
const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const quoted = (text) => `\u201c${text.length > 60 ? `${text.slice(0, 57)}...` : text}\u201d`;

const NONE = "\u2013";

// Writes an answer's class or value into `element`. Unknown input gets neither.
function nameAnswer(element, answer) {
  element.textContent = !answer ? NONE : answer.unknown ? "unknown" : task.name(answer);
  element.classList.toggle("unknown", Boolean(answer?.unknown));
}

// Returns the codes of the core's output fields. Only a check on the chip has a field of its own.
function outputCodes({ label, outputs, unknown }) {
  const flag = model.unknown?.kind === "regions" ? [unknown ? 1 : 0] : [];
  return [...(label === null ? [] : [label]), ...outputs, ...flag];
}

// Shows an answer from answerFor(), or none if it is null. `flag` is a few words that stay in view beside it.
function showAnswer(answer, notices, flag) {
  const reasons = answer?.unknown ? [`This is far from all that training saw (${answer.unknown}).`] : [];
  nameAnswer(byId("try-label"), answer);
  task.showOutputs(answer?.unknown ? null : answer);
  show("try-input-codes", answer ? answer.codes.join(" ") : NONE);
  show("try-output-codes", answer ? outputCodes(answer).join(" ") : NONE);
  show("try-notice", [...reasons, ...notices].join(" "));
  show("try-flag", [flag, reasons.length && "unlike the training data: see below"].filter(Boolean).join("; "));
}

const showRefusal = (message) => showAnswer(null, [message], "no answer: see below");
