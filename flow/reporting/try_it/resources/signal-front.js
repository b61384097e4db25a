// The front end for recordings, as spec/front/signal.py specifies it. A clip is a window of each channel's codes.

const total = (codes) => codes.reduce((sum, code) => sum + code, 0);
const extremes = (codes) => [Math.min, Math.max].map((pick) => codes.reduce((a, b) => pick(a, b)));
const pairs = (codes, join) =>
  Array.from({ length: codes.length >> 1 }, (_, n) => join(codes[2 * n], codes[2 * n + 1]));

const front = {
  async read(file) {
    const { window, inputs } = model.front;
    const { channels, notices } = await readRecording(file, model.front, byId("try-unit")?.value);
    const samples = channels[0].length;
    if (samples < window) throw new Refusal(`It has ${counted(samples, "sample")}, fewer than a window of ${window}.`);
    let outside = 0;
    const clips = Array.from({ length: Math.floor(samples / window) }, (_, n) =>
      channels.map((values, channel) =>
        values.slice(n * window, (n + 1) * window).map((value) => {
          const { code, clamped } = encode(inputs[channel], value);
          outside += clamped;
          return code;
        }),
      ),
    );
    if (outside) notices.push(`Clamped ${counted(outside, "value")} to the circuit's input ranges.`);
    return { clips, notices };
  },

  features(channels) {
    const { features, inputs, window, mean_shift: meanShift } = model.front;
    return features.map(({ band, channel, level }) => {
      let codes = channels[channel];
      if (band === "mean") return Math.floor((total(codes) - window * inputs[channel].low) / 2 ** meanShift);
      if (band === "swing") return logCode(extremes(codes).reduce((least, greatest) => greatest - least));
      for (let above = 1; above < level; above++) codes = pairs(codes, (a, b) => (a + b) >> 1);
      return logCode(total(pairs(codes, (a, b) => Math.abs(a - b))));
    });
  },

  draw(canvas, channels) {
    const [width, height, margin] = [800, 320, 8];
    const context = Object.assign(canvas, { width, height }).getContext("2d");
    const [low, high] = extremes(channels.flat());
    const y = (code) => height - margin - ((code - low) * (height - 2 * margin)) / (high - low || 1);
    channels.forEach((codes, channel) => {
      Object.assign(context, { strokeStyle: model.front.colours[channel], lineWidth: 1.5 }).beginPath();
      codes.forEach((code, n) => context.lineTo((n * width) / (codes.length - 1), y(code)));
      context.stroke();
    });
  },
};
