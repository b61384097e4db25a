// From a file to a recording's windows, in the model's channels and unit, as flow/sources/recordings.py reads it.

const GRAVITY_SAMPLES = 64;
const GRAVITY_BAND = [0.7, 1.3]; // in g
const GRAVITY_SHARE = 0.7;

const isAmong = ({ number, name }, given) =>
  given.some((one) => [String(number), fold(name)].includes(fold(String(one))));
const extremes = (codes) => [Math.min, Math.max].map((pick) => codes.reduce((a, b) => pick(a, b)));
const isConstant = ({ cells }) => cells.every((cell) => cell === cells[0]);

// Returns whether a column holds times, row numbers or one word, and so is no channel.
function isBesideChannels(column, named) {
  if (named && column.number === 1 && !column.name) return true;
  return column.values ? onlyRises(column.values) : isConstant(column) || /\d:\d\d|\d-\d\d?-\d/.test(column.cells[0]);
}

// Returns the column of each channel: by name where the file and the model both have names, else by position.
function findChannels({ columns, named }, recorded) {
  const wanted = recorded.inputs.map(({ name }) => name);
  if (named && recorded.named) {
    const places = findNames(columns.map(({ name }) => name), wanted);
    if (places) return places.map((place) => columns[place]);
    const [needed, given] = [wanted, columns.map(({ name }) => name)].map((names) => names.map(quoted).join(", "));
    throw new Refusal(`The model needs the channels ${needed}, but the columns are ${given}.`);
  }
  if (recorded.table) {
    const ways = arrangements(columns.map(({ cells }) => cells[0]), wanted, recorded.table);
    if (ways.length === 1) return ways[0].map((place) => columns[place]);
  }
  const left = columns
    .filter((column) => recorded.named || !isAmong(column, recorded.ignored))
    .filter((column) => isAmong(column, recorded.kept) || !isBesideChannels(column, named));
  if (left.length === wanted.length) return left;
  const trained = recorded.channel_columns;
  if (trained.length === columns.length) return columns.filter((_, place) => trained[place]);
  throw unreadable(`The page finds ${counted(left.length, "channel")} in it, and the model takes ${wanted.length}`);
}

function refuseOtherRate(others, { sample_rate: wanted, clocked, ignored }) {
  for (const column of wanted ? others : []) {
    const rate = (clocked || !isAmong(column, ignored)) && clockRate(column, wanted);
    if (rate && !ratesAgree(rate, wanted)) {
      const rates = `${Number(rate.toPrecision(3))} samples a second, and the model takes ${wanted}`;
      throw unreadable(`Column ${column.number} gives ${rates}, but the page cannot resample`);
    }
  }
}

// Returns the unit in which three axes show a steady pull of about one g, if there is one.
function unitByGravity(axes, units) {
  const length = Math.min(axes[0].length, GRAVITY_SAMPLES);
  const mean = (axis, block) => sum(axis.slice(block * length, (block + 1) * length)) / length;
  const blocks = { length: Math.floor(axes[0].length / length) };
  const pulls = Array.from(blocks, (_, block) => Math.hypot(...axes.map((axis) => mean(axis, block))));
  const [low, high] = GRAVITY_BAND;
  return units.find(({ g }) => share(pulls, (pull) => low * g < pull && pull < high * g) >= GRAVITY_SHARE)?.name;
}

// Returns the recording's unit: as the user or its file says, or else the model's.
function findUnit(channels, others, recorded, told) {
  const { units, gravity_axes: axes } = recorded;
  const column = others.find((one) => fold(one.name) === "unit" && isConstant(one));
  const stated = told || units.find(({ name }) => name === column?.cells[0])?.name || recorded.named_unit;
  const shown = !stated && axes.length && unitByGravity(axes.map((axis) => channels[axis]), units);
  if (shown && shown !== recorded.unit) {
    const cause = `The size of gravity in it shows the unit ${shown}, and the model's is ${recorded.unit}`;
    throw new Refusal(`${cause}: choose its unit above.`);
  }
  return stated || recorded.unit;
}

// Returns each channel's values, and notices of how they were found. `recorded` describes the model's recordings.
async function readRecording(file, recorded, toldUnit) {
  const names = recorded.named ? recorded.inputs.map(({ name }) => name) : [];
  const table = await readColumns(file, names, recorded.decimal);
  const chosen = findChannels(table, recorded);
  const others = table.columns.filter((column) => !chosen.includes(column));
  const channels = chosen.map((column) => valuesOf(column, table.lines));
  refuseOtherRate(others, recorded);
  const numbers = chosen.map(({ number }) => number).join(", ");
  const notices = others.length ? [`Of its ${table.columns.length} columns, the channels are ${numbers}.`] : [];
  const unit = findUnit(channels, others, recorded, toldUnit);
  if (!recorded.unit || unit === recorded.unit) return { channels, notices };
  const { gains } = recorded.units.find(({ name }) => name === unit);
  return {
    channels: channels.map((values, channel) => values.map((value) => value * gains[channel])),
    notices: [...notices, `Converted from ${unit} to the model's ${recorded.unit}.`],
  };
}

// Returns a row for each window, with each channel's codes, and notices of how they were found.
async function readSamples(file, recorded) {
  const { channels, notices } = await readRecording(file, recorded, byId("try-unit")?.value);
  const [{ window, inputs }, samples] = [recorded, channels[0].length];
  if (samples < window) throw new Refusal(`It has ${counted(samples, "sample")}, fewer than a window of ${window}.`);
  let outside = 0;
  const rows = Array.from({ length: Math.floor(samples / window) }, (_, n) =>
    channels.map((values, channel) =>
      values.slice(n * window, (n + 1) * window).map((value) => {
        const { code, clamped } = encode(inputs[channel], value);
        outside += clamped;
        return code;
      }),
    ),
  );
  if (outside) notices.push(`Clamped ${counted(outside, "value")} to the circuit's input ranges.`);
  return { rows, notices };
}

function drawSamples(canvas, channels, { colours }) {
  const [width, height, margin] = [800, 320, 8];
  const context = Object.assign(canvas, { width, height }).getContext("2d");
  const [low, high] = extremes(channels.flat());
  const y = (code) => height - margin - ((code - low) * (height - 2 * margin)) / (high - low || 1);
  channels.forEach((codes, channel) => {
    Object.assign(context, { strokeStyle: colours[channel], lineWidth: 1.5 }).beginPath();
    codes.forEach((code, n) => context.lineTo((n * width) / (codes.length - 1), y(code)));
    context.stroke();
  });
}
