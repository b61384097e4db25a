// Reading one row of a table from pasted text. A number with two readings is never guessed in silence.

const FEATURES = model.inputs.map((field) => field.name);
// A reading is plausible within this factor of the training values' sizes. The two differ by a thousand.
const SIZE_SLACK = 10;

// Returns the decimal mark of a cell with two readings, if only one of them is like the training values in size.
function markBySize(cell, feature) {
  const { least, most } = model.source.features[feature];
  const plausible = [".", ","].filter((mark) => {
    const size = Math.abs(readNumber(cell, mark));
    return least / SIZE_SLACK <= size && size <= most * SIZE_SLACK;
  });
  return hasTwoReadings(cell) && plausible.length === 1 ? plausible[0] : undefined;
}

// Returns the decimal mark of a cell with two readings, or undefined if the evidence is lacking or divided.
// The evidence is the training file's spelling, the rest of the `line`, and the training values' sizes.
function settleMark(cell, feature, line) {
  const { decimal, grouped } = model.source.features[feature];
  const [own, bySize] = [cell.includes(",") ? "," : ".", markBySize(cell, feature)];
  const byTraining = !line.foreign && (decimal === own || grouped) ? decimal : undefined;
  const mark = byTraining ?? line.mark ?? bySize;
  // Beside 8.66, the cell 3,621 may yet come from another instrument, unless a writer had to quote it.
  const proven = mark === line.mark && (mark === own || line.separator === own);
  return proven || !bySize || bySize === mark ? mark : undefined;
}

// Returns the value of `cell` for a feature. `line` is what the rest of a pasted line shows.
function readCell(cell, feature, line = {}) {
  const name = FEATURES[feature];
  if (!isValue(cell)) throw new Refusal(`${name} needs a number, such as -1.5${cell && `, not ${quoted(cell)}`}.`);
  const mark = hasTwoReadings(cell) ? settleMark(cell, feature, line) : possibleMarks(cell)[0];
  if (mark) return readNumber(cell, mark);
  throw new Refusal(
    `${name}: ${quoted(cell)} may have a decimal mark or a thousands separator. ` +
      `Write ${cell.replace(/[.,]/, "")} or ${cell}0.`,
  );
}

// Returns text for a box, which readCell() takes for `value` and for nothing else.
function spell(value, feature) {
  const text = String(value);
  return hasTwoReadings(text) && settleMark(text, feature, {}) !== "." ? `${text}0` : text;
}

// Returns what stands inside a list as Python, NumPy, PyTorch or C prints it, or null for any other text.
function listContents(text) {
  const bare = text.trim().replace(/\b(?:np|numpy)\.\w+\(([^()[\]]*)\)/g, "$1");
  const list = bare.match(/^(?:[\w.]+\()?(?:[[({]\s*)+([^[\]{}]*?)(?:\s*[\])}])+(?:,\s*\w+=[^=]*)*[,;]?$/);
  return list && list[1].replace(/\s+/g, " ").replace(/(?<=^| )'([^']*)'(?=,|$| )/g, '"$1"');
}

// Returns the places of the features among `cells`, for each way in which they can be a row.
function placeFeatures(cells, header) {
  if (header) return [findNames(header, FEATURES)].filter((places) => places && cells.length === header.length);
  const ways = arrangements(cells, FEATURES, model.source);
  return ways.length || cells.at(-1) !== "" ? ways : placeFeatures(cells.slice(0, -1));
}

function readCells(cells, places, separator, listed) {
  const chosen = places.map((place) => cells[place]);
  const line = {
    separator,
    mark: agreed(cells.map(provenMark)) ?? (listed ? "." : agreed(chosen.map(markBySize))),
    foreign: listed || chosen.some((cell, n) => provenMark(cell) === otherMark(model.source.features[n].decimal)),
  };
  return { cells: chosen, values: chosen.map((cell, feature) => readCell(cell, feature, line)) };
}

// Returns the features' cells and values from a table's line, from the values alone, or from a header and a line.
function readRow(text) {
  const list = listContents(text);
  const lines = list === null ? text.split(/[\r\n]+/).filter((line) => line.trim()) : [list];
  const line = lines.at(-1) ?? "";
  const bare = line.replace(/"[^"]*"/g, "").trim();
  const separators = [...SEPARATORS.filter((separator) => bare.includes(separator)), "\t"];
  const refusals = [];
  for (const separator of separators) {
    const cells = splitCells(line, separator);
    const header = lines.length > 1 && splitCells(lines[0], separator);
    const ways = lines.length > 2 ? [] : placeFeatures(cells, header);
    if (ways.length > 1) throw new Refusal("These cells fit the table in two ways. Paste its header above them.");
    if (ways.length && ways[0].every((place) => isValue(cells[place]))) {
      return readCells(cells, ways[0], separator, list !== null);
    }
    refusals.push(...ways.map((places) => [cells, places, separator]));
  }
  if (refusals.length) readCells(...refusals[0]); // which names the cell that is no number
  if (lines.length > 1) throw new Refusal("Paste one row at a time, with or without the header.");
  const [given, all] = [splitCells(line, separators[0]), model.source.columns.length];
  const needs = `A row needs ${counted(FEATURES.length, "value")}`;
  const also = all > FEATURES.length ? `, or all ${all} of the table` : "";
  const why = given.length === all ? ", but its label is no class of the model" : "";
  throw new Refusal(`${needs}${also}, and this has ${given.length}${why}.`);
}
