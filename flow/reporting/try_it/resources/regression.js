// How "try it" shows a quantity. classification.js says what each member is for.

const task = {
  name: (answer) => String(answer.values[0]),
  showOutputs() {},
  cells: () => [],
  tally(answers) {
    const values = answers.map((answer) => answer.values[0]).sort((a, b) => a - b);
    const mean = sum(values) / values.length;
    return values.length ? [`from ${values[0]} to ${values.at(-1)}`, `with a mean of ${spellNear(mean, model.step)}`] : [];
  },
};

// Returns `value` to a tenth of `step`.
const spellNear = (value, step) => Number(value.toFixed(clamp(Math.ceil(-Math.log10(step)) + 1, 0, 100)));
