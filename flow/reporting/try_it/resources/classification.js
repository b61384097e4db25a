// How "try it" shows a class. Each task's script defines `task`; its functions never get an unknown answer.

const task = {
  name: (answer) => model.classes[answer.label],

  // Shows what stands beside the name, or dashes if `answer` is null.
  showOutputs(answer) {
    document.querySelectorAll("#try-it .output").forEach((cell, n) => (cell.textContent = answer?.values[n] ?? NONE));
    if (byId("try-softmax")) {
      const odds = answer?.values.map((score) => Math.exp(score - answer.values[answer.label]));
      show("try-softmax", answer ? (1 / sum(odds)).toFixed(4) : NONE);
    }
  },

  // Returns the cells that follow the name in the list of windows.
  cells: (answer) => (answer.values.length ? [answer.values.join(", ")] : []),

  // Returns phrases that sum up the answers for a recording's windows.
  tally: (answers) =>
    model.classes
      .map((name, label) => ({ name, count: answers.filter((answer) => answer.label === label).length }))
      .filter(({ count }) => count)
      .sort((one, other) => other.count - one.count)
      .map(({ name, count }) => `${count} ${quoted(name)}`),
};
