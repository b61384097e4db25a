// The Haar front end for images, as spec/front/image.py specifies it.

const BANDS = {
  mean: (a, b, c, d) => (a + b + c + d) >> 2,
  across: (a, b, c, d) => Math.abs(a - b + c - d),
  down: (a, b, c, d) => Math.abs(a + b - c - d),
  diagonal: (a, b, c, d) => Math.abs(a - b - c + d),
};

// Returns a band's value for each whole square of four in `rows`.
function squares(rows, band) {
  return Array.from({ length: rows.length >> 1 }, (_, y) => {
    const [upper, lower] = [rows[2 * y], rows[2 * y + 1]];
    const square = (_, x) => band(upper[2 * x], upper[2 * x + 1], lower[2 * x], lower[2 * x + 1]);
    return new Int16Array(upper.length >> 1).map(square);
  });
}

function extractFeatures(pixels, front) {
  const [left, top, width, height] = front.region;
  const start = (y) => (top + y) * front.width + left;
  const means = [Array.from({ length: height }, (_, y) => pixels.subarray(start(y), start(y) + width))];
  return front.features.map(({ band, level, row, column }) => {
    if (band === "least") return logCode(Math.min(...means[0].map((line) => Math.min(...line))));
    if (band === "greatest") return logCode(Math.max(...means[0].map((line) => Math.max(...line))));
    while (means.length < level) means.push(squares(means.at(-1), BANDS.mean));
    // A square belongs to the zone that holds its last pixel.
    const span = (zone, size, edge) => [zone, zone + 1].map((end) => 2 * (Math.min(size * end, edge) >> level));
    const zone = means[level - 1]
      .slice(...span(row, front.zone_height, height))
      .map((line) => line.subarray(...span(column, front.zone_width, width)));
    return logCode(sum(squares(zone, BANDS[band]).map(sum)));
  });
}
