// The check for unknown input, as spec/unknown.py specifies it. Each rule returns why it fires, if it does.

const FEATURES_NAMED = 3;

const listed = (texts) => texts.slice(0, FEATURES_NAMED).join(", ") + (texts.length > FEATURES_NAMED ? ", ..." : "");

// Returns a limit in few digits, but in enough to lie on the same side of `value`.
function spellLimit(limit, value) {
  const rounded = (digits) => Number(limit.toPrecision(digits));
  const digits = [6, 9, 12].find((n) => Math.abs(rounded(n) - limit) < Math.abs(value - limit) / 10);
  return digits ? rounded(digits) : limit;
}

const checks = {
  limits: ({ low, high }, row) => {
    const reasons = model.inputs.flatMap(({ name }, n) => {
      if (low[n] !== null && row[n] < low[n]) return [`${name} is under ${spellLimit(low[n], row[n])}`];
      return high[n] !== null && row[n] > high[n] ? [`${name} is over ${spellLimit(high[n], row[n])}`] : [];
    });
    return reasons.length ? listed(reasons) : null;
  },
  regions: ({ limits, regions }, row) => {
    const holds = ({ features, weights, most }) => sum(features.map((index, n) => weights[n] * row[index])) <= most;
    const features = [...new Set(limits.flatMap((limit) => (holds(limit) ? [] : limit.features)))];
    const names = features.sort((a, b) => a - b).map((index) => model.inputs[index].name);
    if (names.length) return `out of range: ${listed(names)}`;
    const inside = !regions.length || regions.some((region) => region.every(holds));
    return inside ? null : "its features together are like no group of the training rows";
  },
};

// Returns why a row of feature values is unknown, or null if it is known. `label` is the circuit's.
function whyUnknown(row, label) {
  const check = model.unknown;
  if (!check || (check.unless_alarm && label !== 0)) return null;
  return ruleFor(check.kind, checks)(check, row);
}
