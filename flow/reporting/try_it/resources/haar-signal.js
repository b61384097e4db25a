// The Haar front end for recordings, as spec/front/signal.py specifies it.

const MEAN_BITS = 8;

const pairs = (codes, join) =>
  Array.from({ length: codes.length >> 1 }, (_, n) => join(codes[2 * n], codes[2 * n + 1]));

function extractFeatures(channels, { features, inputs, window }) {
  return features.map(({ band, channel, level }) => {
    let codes = channels[channel];
    const { low, high } = inputs[channel];
    const meanShift = Math.max((window * (high - low)).toString(2).length - MEAN_BITS, 0);
    if (band === "mean") return Math.floor((sum(codes) - window * low) / 2 ** meanShift);
    if (band === "swing") return logCode(extremes(codes).reduce((least, greatest) => greatest - least));
    for (let above = 1; above < level; above++) codes = pairs(codes, (a, b) => (a + b) >> 1);
    return logCode(sum(pairs(codes, (a, b) => Math.abs(a - b))));
  });
}
