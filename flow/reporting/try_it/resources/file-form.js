// The form for a model behind a front end. The medium's script defines readSamples() and drawSamples(), and
// the front end's defines extractFeatures(). A row is the raw samples of one frame or one window.

const chooser = byId("try-file");
const windows = byId("try-windows");
let latest; // the last request, since an earlier file may take longer to read

// Returns the command that answers for a file which the page cannot read.
const predictCommand = (flag = "") => `gatemint predict DIR FILE ${flag}`.trim();

// Lists an answer for each window. `choose` shows one of them in full.
function listWindows(answers, choose) {
  const known = answers.filter((answer) => !answer.unknown);
  const tally = [...task.tally(known), ...(known.length < answers.length ? [`${answers.length - known.length} unknown`] : [])];
  show("try-tally", `${counted(answers.length, "window")}: ${tally.join(", ")}.`);
  const body = document.createElement("tbody");
  answers.forEach((answer, n) => {
    const row = body.appendChild(document.createElement("tr"));
    const button = row.insertCell().appendChild(document.createElement("button"));
    Object.assign(button, { type: "button", textContent: n, onclick: () => choose(n) });
    nameAnswer(Object.assign(row.insertCell(), { className: "name" }), answer);
    for (const text of task.cells(answer)) row.insertCell().textContent = answer.unknown ? NONE : text;
  });
  windows.tBodies[0].replaceWith(body);
}

async function tryFile() {
  const [file] = chooser.files;
  const request = (latest = {});
  byId("try-result").hidden = true;
  windows?.tBodies[0].replaceChildren();
  showAnswer(null, [], file ? "reading" : "choose a file");
  if (!file) return;
  try {
    const { rows, notices } = await readSamples(file, model.source);
    if (request !== latest) return;
    const answers = rows.map((samples) => answerFor(extractFeatures(samples, model.source)));
    const choose = (n) => {
      showAnswer(answers[n], notices, windows ? `window ${n}` : "");
      drawSamples(byId("try-samples"), rows[n], model.source);
    };
    if (windows) listWindows(answers, choose);
    choose(0);
    byId("try-result").hidden = false;
  } catch (error) {
    const reason = error instanceof Refusal ? error.message : `The page cannot read it. Run ${predictCommand()}`;
    if (request === latest) showRefusal(`${file.name}: ${reason}`);
  }
}

byId("try-it").addEventListener("change", tryFile);
byId("try-it").addEventListener("dragover", (event) => event.preventDefault());
byId("try-it").addEventListener("drop", (event) => {
  event.preventDefault();
  const dropped = new DataTransfer();
  [...event.dataTransfer.files].slice(0, 1).forEach((file) => dropped.items.add(file));
  chooser.files = dropped.files;
  tryFile();
});
tryFile();
