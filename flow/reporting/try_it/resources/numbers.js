// How a cell spells a number, by the rules of datasets/reading/cell_text.py and numbers.py.

const BOOLEANS = new Map([["true", 1], ["yes", 1], ["false", 0], ["no", 0]]);
const MAX_MAGNITUDE = 1e30;

const otherMark = (mark) => (mark === "." ? "," : ".");
const byMark = (pattern) => ({ ".": new RegExp(pattern("."), "i"), ",": new RegExp(pattern(","), "i") });
const SIGN = "[-+\u2212]?";
const PLAIN = byMark((mark) => `^${SIGN}(\\d+([${mark}]\\d*)?|[${mark}]\\d+)(e${SIGN}\\d+)?$`);
const GROUPED = byMark(
  (mark) => `^${SIGN}[1-9]\\d{0,2}([${otherMark(mark)} '\u2019\u00a0\u202f]\\d{3})+([${mark}]\\d*)?$`,
);

// Returns the value of `cell` if `mark` is the decimal mark, or NaN. Number() alone would take "" and "0x10".
function readNumber(cell, mark) {
  if (!PLAIN[mark].test(cell) && !GROUPED[mark].test(cell)) return BOOLEANS.get(cell.toLowerCase()) ?? NaN;
  const bare = cell.replaceAll(otherMark(mark), "").replace(/[\s'\u2019]/g, "");
  const value = Number(bare.replace(",", ".").replaceAll("\u2212", "-"));
  return Math.abs(value) <= MAX_MAGNITUDE ? value : NaN;
}

// Returns the decimal marks with which `cell` is a number: none, one or both.
const possibleMarks = (cell) => [".", ","].filter((mark) => !Number.isNaN(readNumber(cell, mark)));
const isValue = (cell) => possibleMarks(cell).length > 0;
// In cells such as 1,234 and 1.234, the mark may end the whole part or a group of thousands.
const hasTwoReadings = (cell) => possibleMarks(cell).length === 2 && /[.,]/.test(cell);

// Returns the decimal mark that `cell` proves, if it proves one.
function provenMark(cell) {
  const marks = possibleMarks(cell);
  return marks.length === 1 ? marks[0] : undefined;
}

// Returns the one mark that all agree on, of those `marks` that are known.
function agreed(marks) {
  const known = new Set(marks.filter(Boolean));
  return known.size === 1 ? [...known][0] : undefined;
}

// Returns the decimal mark of a file's `column`, from its own cells or else from all `columns` of numbers.
// It is undefined where the reader would ask for --decimal.
function columnMark(column, columns, separator) {
  const unclear = (mark) => column.filter((cell) => cell.includes(mark) && hasTwoReadings(cell)).length;
  const votes = (mark) => column.filter((cell) => provenMark(cell) === mark).length;
  if (column.some(provenMark)) {
    const mark = votes(",") > votes(".") ? "," : ".";
    const thousands = unclear(otherMark(mark));
    return thousands && thousands === column.filter((cell) => GROUPED[mark].test(cell)).length ? undefined : mark;
  }
  const cells = columns.flat();
  const mark = agreed(cells.map(provenMark));
  if (mark) {
    const thousands = unclear(otherMark(mark));
    const fixed = thousands === column.length && separator !== otherMark(mark);
    return thousands && (fixed || unclear(mark)) ? undefined : mark;
  }
  const commaLikely = separator === ";" || cells.some((cell) => provenMark(cell) === ",");
  return unclear(",") || (commaLikely && unclear(".") && unclear(".") < column.length) ? undefined : ".";
}
