// Cutting a line into cells, and finding a model's inputs among them, as datasets/reading/matching.py does.

// Of two that serve alike the earlier wins, since a comma may be a decimal mark and a space part of a number.
const SEPARATORS = ["\t", ";", "|", ",", " "];
const QUOTED = '"(?:[^"]|"")*"';

const fold = (name) => name.normalize("NFKC").toLowerCase().replace(/\s/g, "");
const unquote = (cell) => cell.trim().replace(/^"(.*)"$/, "$1").replaceAll('""', '"').trim();

function splitCells(line, separator) {
  if (separator === " ") return (line.match(new RegExp(`${QUOTED}|\\S+`, "g")) ?? []).map(unquote);
  if (!line.includes('"')) return line.split(separator).map((cell) => cell.trim());
  const cell = new RegExp(`( *${QUOTED} *|[^${separator}]*)[${separator}]`, "g");
  return [...(line + separator).matchAll(cell)].map((match) => unquote(match[1]));
}

// Returns the place of each of `wanted` among `names`, or null unless each has one of its own.
function findNames(names, wanted) {
  const places = wanted.flatMap((name) => {
    const same = names.flatMap((one, place) => (one === name ? [place] : []));
    const alike = same.length ? same : names.flatMap((one, place) => (fold(one) === fold(name) ? [place] : []));
    return alike.length === 1 ? alike : [];
  });
  return new Set(places).size === wanted.length ? places : null;
}

function isClass(cell) {
  const value = (text) => readNumber(text, provenMark(text) ?? ".");
  return model.classes.some((name) => name === cell || value(name) === value(cell));
}

// Returns the places of `inputs` for each way in which `cells` may be a row of the training `table`, with or
// without its label and the columns that were left out. Ways that the cells rule out are not among them.
function arrangements(cells, inputs, { columns, label }) {
  const whole = [...new Set([...(inputs.every((name) => columns.includes(name)) ? columns : inputs), label])];
  const orders = [
    whole,
    whole.filter((name) => name !== label),
    whole.filter((name) => name === label || inputs.includes(name)),
    inputs,
  ];
  const found = new Map();
  for (const order of orders.filter((one) => one.length === cells.length)) {
    const truth = cells[order.indexOf(label)];
    const places = inputs.map((name) => order.indexOf(name));
    if (truth === undefined || isClass(truth) || !isValue(truth)) found.set(String(places), places);
  }
  const prefer = (ways, test) => (ways.some(test) ? ways.filter(test) : ways);
  const ways = prefer([...found.values()], (places) => places.every((place) => isValue(cells[place])));
  const startsWithFraction = isValue(cells[0] ?? "") && !/^[-+]?\d+$/.test(cells[0]); // so not with a row id
  return startsWithFraction ? prefer(ways, (places) => places.includes(0)) : ways;
}
