// The image front end, as spec/front/image.py specifies it. A clip is a frame's pixels in raster order.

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

const front = {
  async read(file) {
    const { pixels, notices } = await readFrame(file, model.front);
    return { clips: [pixels], notices };
  },

  features(pixels) {
    const [left, top, width, height] = model.front.region;
    const start = (y) => (top + y) * model.front.width + left;
    const means = [Array.from({ length: height }, (_, y) => pixels.subarray(start(y), start(y) + width))];
    return model.front.features.map(({ band, level, row, column }) => {
      if (band === "least") return logCode(Math.min(...means[0].map((line) => Math.min(...line))));
      if (band === "greatest") return logCode(Math.max(...means[0].map((line) => Math.max(...line))));
      while (means.length < level) means.push(squares(means.at(-1), BANDS.mean));
      // A square belongs to the zone that holds its last pixel.
      const span = (zone, size, edge) => [zone, zone + 1].map((end) => 2 * (Math.min(size * end, edge) >> level));
      const zone = means[level - 1]
        .slice(...span(row, model.front.zone_height, height))
        .map((line) => line.subarray(...span(column, model.front.zone_width, width)));
      return logCode(squares(zone, BANDS[band]).reduce((sum, line) => line.reduce((a, b) => a + b, sum), 0));
    });
  },

  draw(canvas, pixels) {
    const { width, height } = model.front;
    const rgba = new Uint8ClampedArray(4 * pixels.length).map((_, n) => (n % 4 === 3 ? 255 : pixels[n >> 2]));
    Object.assign(canvas, { width, height }).getContext("2d").putImageData(new ImageData(rgba, width), 0, 0);
  },
};
