// The columns of a file of delimited text. It reads the plain layouts as datasets/reading does, and refuses others.

const HEAD_ROWS = 1000; // from which the layout and the spelling of numbers are learned
const SCORED_LINES = 50;

const isComment = (line) => /^# |^#[^\d,;\t|]*$/.test(line);
const isWord = (cell) => /\p{L}/u.test(cell) && !/^(\W*\d|n\/?a$|nan$)/i.test(cell);
const countValues = (cells) => cells.filter(isValue).length;
const filledWidth = (cells) => cells.findLastIndex(Boolean) + 1;
const unreadable = (cause, flag) => new Refusal(`${cause}. Run ${predictCommand(flag)}`);

// Returns the separator and the width of row that yield the most numbers.
function findShape(lines) {
  let best = { score: 0 };
  for (const separator of SEPARATORS) {
    const scores = new Map();
    for (const cells of lines.map((line) => splitCells(line, separator))) {
      const found = countValues(cells);
      // A line that comes apart into numbers alone was surely cut in the right places.
      const score = (scores.get(cells.length) ?? 0) + 2 * found + (found === cells.length && found > 1);
      scores.set(cells.length, score);
      if (score > best.score) best = { score, separator, width: cells.length };
    }
  }
  if (!best.score) throw unreadable("It has no rows of numbers that the page can find");
  return best;
}

// Returns the header, if there is one, and the rows below it. A row with all the `wanted` names is the header.
function partRows(rows, width, wanted) {
  const namesOf = ({ cells }) =>
    cells.slice(cells[0] === "#" && cells.length > width ? 1 : 0).map((cell) => cell.replace(/^#\s*(?=.)/, ""));
  const head = rows.slice(0, HEAD_ROWS);
  const most = Math.max(...head.map(({ cells }) => (cells.length === width ? countValues(cells) : 0)));
  const first = head.findIndex(({ line, cells }) => !isComment(line) && 2 * countValues(cells) > most);
  const naming = head.slice(0, first + 1).find((row) => wanted.length && findNames(namesOf(row), wanted));
  const above = head.slice(0, first);
  const areNames = (cells) => cells.length === width && 2 * cells.filter(isWord).length >= most;
  const header = naming ?? above.find((row) => areNames(namesOf(row)));
  const odd = above.find(({ line, cells }) => !isComment(line) && !cells.some(isWord) && cells.some(isValue));
  if (odd && odd !== header) throw unreadable(`Line ${odd.number} is incomplete`, "--drop-incomplete");
  const counts = (cells) => cells.length > 1 && cells.every((cell, n) => cell === String(n));
  if (!header && counts(head[first].cells.filter(isValue))) {
    throw unreadable(`Line ${head[first].number} may number the columns or be data`, "--header");
  }
  const body = rows.slice(first).filter(({ line }) => !isComment(line) && line !== header?.line);
  return { names: header && namesOf(header), body };
}

// Lines up a header with the rows, where R has written no name above its row names.
function fitNames(names, body, separator) {
  const [width, firsts] = [filledWidth(body[0].cells), body.map(({ cells }) => cells[0])];
  const areRowNames = firsts.every((cell, n) => /^\d+$/.test(cell) && (n === 0 || Number(cell) > firsts[n - 1]));
  if (names.length === width - 1 && areRowNames) names.unshift("");
  // Between spaces, a name of two words would shift the names after it.
  if (names.length < width || (separator === " " && names.length > width)) {
    throw unreadable(`Its header has ${counted(names.length, "name")}, and its rows have ${width} cells`);
  }
}

// Returns the file's columns that have a name or any content. `named` says whether it has a header.
// `usualMark` is the decimal mark for a file whose own numbers prove none.
async function readColumns(file, wanted, usualMark) {
  let text;
  try {
    text = new TextDecoder("utf-8", { fatal: true }).decode(await file.arrayBuffer());
  } catch {
    throw unreadable("The page reads only UTF-8 text, such as CSV");
  }
  if (/\.arff$/i.test(file.name) || text.includes("\0")) throw unreadable("The page reads only CSV and its like");
  const lines = text.split(/\r\n?|\n/).map((line, n) => ({ line, number: n + 1 })).filter(({ line }) => line.trim());
  const scored = lines.slice(0, HEAD_ROWS).slice(-SCORED_LINES).map(({ line }) => line);
  const { separator, width } = findShape(scored.filter((line) => !isComment(line)));
  const rows = lines.map((row) => ({ ...row, cells: splitCells(row.line, separator) }));
  const { names, body } = partRows(rows.filter(({ cells }) => cells.some(Boolean)), width, wanted);
  if (names) fitNames(names, body, separator);
  const columns = Array.from({ length: width }, (_, place) => ({
    number: place + 1,
    name: names?.[place] ?? "",
    cells: body.map(({ cells }) => cells[place] ?? ""),
  })).filter(({ name, cells }) => name || cells.some(Boolean));
  const widest = Math.max(width, names?.length ?? 0); // most rows may leave off a last column of notes
  const misfit = body.find(({ cells }) => cells.length < columns.at(-1).number || filledWidth(cells) > widest);
  if (misfit) {
    const cause = `Line ${misfit.number} has ${counted(misfit.cells.length, "cell")}, not ${width}`;
    throw unreadable(cause, "--drop-incomplete");
  }
  const headOf = ({ cells }) => cells.slice(0, HEAD_ROWS);
  const numeric = columns.filter((column) => 2 * countValues(headOf(column)) >= headOf(column).length);
  const heads = numeric.map(headOf);
  const fallback = heads.flat().some(provenMark) || separator === usualMark ? undefined : usualMark;
  for (const column of numeric) {
    column.mark = fallback ?? columnMark(headOf(column), heads, separator);
    column.values = column.cells.map((cell) => readNumber(cell, column.mark ?? "."));
  }
  return { columns, named: Boolean(names), lines: body.map(({ number }) => number) };
}

// Returns a column's values, once each is known to be a number with one reading.
function valuesOf({ number, cells, values, mark }, lines) {
  const row = values ? values.findIndex(Number.isNaN) : cells.findIndex((cell) => !isValue(cell));
  if (row >= 0) {
    const cause = `Line ${lines[row]}, column ${number}: ${quoted(cells[row])} is not a number`;
    throw unreadable(cause, "--drop-incomplete");
  }
  if (mark) return values;
  const cell = quoted(cells.find(hasTwoReadings));
  throw unreadable(`Column ${number}: ${cell} may have a decimal mark or a thousands separator`, "--decimal MARK");
}
