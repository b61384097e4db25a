// Which features made an alarm, as train/detection/blame.py works it out from the float model.

const dot = (one, other) => one.reduce((total, value, n) => total + value * other[n], 0);
const less = (one, other) => one.map((value, n) => value - other[n]);
const leastAt = (values) => values.reduce((best, value, n) => (value < values[best] ? n : best), 0);
const column = (matrix, n) => matrix.map((row) => row[n]);

function fallsFromCentres({ centres, whitening, gains, offsets }, row) {
  const whitened = centres.map((centre) => less(row, centre)).map((apart) => whitening.map((line) => dot(line, apart)));
  const nearest = whitened[leastAt(whitened.map((apart, n) => gains[n] * dot(apart, apart) + offsets[n]))];
  const directions = row.map((_, feature) => column(whitening, feature));
  return directions.map((direction) => dot(nearest, direction) ** 2 / dot(direction, direction));
}

function fallsInNetwork(layers, typical, row) {
  const layerOf = (x, { weights, bias, relu }) =>
    weights.map((line, n) => dot(line, x) + bias[n]).map((value) => (relu ? Math.max(value, 0) : value));
  const score = (x) => layers.reduce(layerOf, x)[0];
  const spreads = row.map((_, feature) => {
    const values = column(typical, feature);
    const mean = sum(values) / values.length;
    const variance = sum(values.map((value) => (value - mean) ** 2)) / values.length;
    return values.some((value) => value !== values[0]) ? Math.sqrt(variance) : 1;
  });
  const distance = (other) => sum(less(other, row).map((apart, n) => Math.abs(apart / spreads[n])));
  const [nearest, before] = [typical[leastAt(typical.map(distance))], score(row)];
  const mended = (feature) => row.map((value, n) => (n === feature ? nearest[n] : value));
  return row.map((_, feature) => Math.max(before - score(mended(feature)), 0));
}

// Returns each feature's share of the blame for a row of feature values.
function featureBlame(row) {
  const { layers, typical } = model.task;
  const falls = layers[0].centres ? fallsFromCentres(layers[0], row) : fallsInNetwork(layers, typical, row);
  const total = sum(falls);
  return falls.map((fall) => (total === 0 ? 1 / falls.length : fall / total));
}

// Returns the few features that have most of the blame, with their shares.
function describeBlame(row) {
  if (!model.task.layers) return "not worked out here, as the float model is too large for a page";
  const shares = featureBlame(row);
  if (!shares.every(Number.isFinite)) return "a value too large to measure";
  return shares
    .map((share, n) => ({ share, name: model.inputs[n].name }))
    .sort((one, other) => other.share - one.share)
    .filter(({ share }, rank) => rank < model.task.most_named && (!rank || share >= model.task.least_share))
    .map(({ share, name }) => `${name}\u00a0${Math.round(100 * share)}%`)
    .join(", ");
}
