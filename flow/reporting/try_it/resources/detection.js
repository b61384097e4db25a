// How "try it" shows an alarm: as classification.js shows a class, with the features that raised it.

const cause = (answer) => (answer?.label === 1 ? describeBlame([...answer.features]) : NONE);
const ofClasses = { ...task };

task.showOutputs = (answer) => {
  ofClasses.showOutputs(answer);
  show("try-blame", cause(answer));
  byId("try-label").classList.toggle("alarm", answer?.label === 1);
};
task.cells = (answer) => [...ofClasses.cells(answer), cause(answer)];
