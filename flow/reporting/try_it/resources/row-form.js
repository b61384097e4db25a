// The form for a model of a table: a box for each feature, and one for a whole row.

const pasted = byId("try-row");
const boxes = [...document.querySelectorAll("#try-it .fields input")];

// Returns the result of `read`, or the Refusal that it throws.
function attempt(read) {
  try {
    return read();
  } catch (error) {
    if (error instanceof Refusal) return error;
    throw error;
  }
}

// Returns a sentence for each cell that had two readings, unless it is simply a decimal with a point.
function readings(cells, values) {
  const told = (cell, n) => hasTwoReadings(cell) && Number(cell.replace("\u2212", "-")) !== values[n];
  return cells.flatMap((cell, n) => (told(cell, n) ? [`${FEATURES[n]}: read ${quoted(cell)} as ${values[n]}.`] : []));
}

// Shows the answer for the boxes. `row` is what readRow() gave for text that was just pasted, if any was.
function update(row) {
  const cells = boxes.map((box) => unquote(box.value));
  const values = cells.map((cell, feature) => attempt(() => readCell(cell, feature)));
  boxes.forEach((box, n) => box.setAttribute("aria-invalid", values[n] instanceof Refusal));
  pasted.setAttribute("aria-invalid", row instanceof Refusal);
  const refusal = [row, ...values].find((one) => one instanceof Refusal);
  if (refusal) return showRefusal(refusal.message);
  const clamps = model.inputs.flatMap((field, n) => {
    const { code, clamped } = encode(field, values[n]);
    const to = code / field.scale + field.offset;
    return clamped ? [`${field.name} is outside its input field, and was clamped to ${to}.`] : [];
  });
  const notices = [...readings(row?.cells ?? cells, values), ...clamps];
  showAnswer(answerFor(values), notices, clamps.length ? `${clamps.length} clamped` : "");
}

function fill(row) {
  row.values?.forEach((value, feature) => (boxes[feature].value = spell(value, feature)));
  update(row);
}

boxes.forEach((box) => {
  box.addEventListener("input", () => update());
  box.addEventListener("paste", (event) => {
    const text = event.clipboardData.getData("text");
    event.preventDefault();
    const row = attempt(() => readRow(text));
    // 2979,5 is one number here, although it could be a row of two. A word is for this box to refuse.
    if (isValue(unquote(text)) || (row instanceof Refusal && !/[\s,;|]/.test(text.trim()))) {
      box.value = unquote(text);
      update();
    } else {
      fill(row);
    }
  });
});
pasted.addEventListener("input", () => fill(pasted.value.trim() ? attempt(() => readRow(pasted.value)) : {}));
for (const source of document.querySelectorAll("[data-values]")) {
  source.addEventListener("click", () => fill({ values: JSON.parse(source.dataset.values) }));
}
document.querySelector("#try-it button").click(); // the first example
