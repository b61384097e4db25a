// The fixed-point model, bit for bit. Sums can pass 2**53, so every code is a BigInt.

const model = JSON.parse(document.getElementById("fixed-model").textContent);

const clamp = (value, low, high) => (value < low ? low : value > high ? high : value);
const sum = (values) => values.reduce((a, b) => a + b, 0);

const operations = {
  dense: (op, x) =>
    op.weights.map((row, n) => row.reduce((total, w, i) => total + BigInt(w) * x[i], BigInt(op.bias[n]))),
  relu: (op, x) => x.map((value) => (value < 0n ? 0n : value)),
  requantize: (op, x) => x.map((value, i) => value >> BigInt(op.shifts[i])),
  square: (op, x) => [...x, ...x.map((value) => value * value)],
  lookup: (op, x) =>
    x.map((value) => {
      const address = clamp(value - BigInt(op.first), 0n, BigInt(op.entries.length - 1));
      return BigInt(op.entries[Number(address)]);
    }),
  threshold: (op, x) => op.sources.map((source, n) => (x[source] >= BigInt(op.limits[n]) ? 1n : 0n)),
  truthtable: (op, x) => {
    const values = [...x];
    for (const { inputs, entries } of op.nodes) {
      const bits = inputs.map(([value, bit]) => Number((values[value] >> BigInt(bit)) & 1n));
      values.push(BigInt(entries[bits.reduce((address, bit, place) => address | (bit << place), 0)]));
    }
    return op.outputs.map((output) => values[output]);
  },
};

const decisions = {
  sign: ([score]) => (score >= 0n ? 1 : 0),
  argmax: (scores) => scores.reduce((best, score, n) => (score > scores[best] ? n : best), 0),
  index: ([value]) => Number(value),
  value: () => null,
};

function ruleFor(name, rules) {
  if (!Object.hasOwn(rules, name)) throw new Error(`the page does not support the operation ${name}`);
  return rules[name];
}

const apply = (x, op) => ruleFor(op.op, operations)(op, x);

// Returns a value's code in an input field, and whether it had to be clamped.
function encode(field, value) {
  const exact = Math.floor((value - field.offset) * field.scale + 0.5);
  const code = clamp(exact, field.low, field.high);
  return { code, clamped: field.bits > 0 && code !== exact };
}

// Returns the answer for one value of each feature. A regressor's label is null, and `unknown` is any reason
// that the answer is withheld.
function answerFor(features) {
  const codes = model.inputs.map((field, n) => BigInt(encode(field, features[n]).code));
  const scores = model.ops.reduce(apply, codes);
  const outputs = model.readout ? model.readout.ops.reduce(apply, scores) : [];
  const label = ruleFor(model.decision, decisions)(scores);
  const values = outputs.map((code) => Number(code) * model.step + model.offset);
  return { features, codes, label, outputs, values, unknown: whyUnknown(features, label) };
}
