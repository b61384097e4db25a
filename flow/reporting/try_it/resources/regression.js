// How "try it" shows a quantity. classification.js says what each member is for.

// Returns `value` without the digits that are far finer than a step of the circuit's output.
const spellValue = (value) => String(Number(value.toFixed(clamp(Math.ceil(-Math.log10(model.step)) + 1, 0, 100))));

const task = {
  name: (answer) => spellValue(answer.values[0]),

  showOutputs(answer) {
    document.querySelector("#try-it .output").textContent = answer?.values[0] ?? NONE;
  },

  cells: () => [],

  tally(answers) {
    const values = answers.map((answer) => answer.values[0]).sort((a, b) => a - b);
    if (!values.length) return [];
    const [least, greatest, mean] = [values[0], values.at(-1), sum(values) / values.length].map(spellValue);
    return [`from ${least} to ${greatest}`, `mean ${mean}`];
  },
};
