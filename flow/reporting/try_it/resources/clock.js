// The sample rate that a column of times gives, as datasets/clock.py and datasets/reading/clock.py find it.
// The page never resamples, so it takes more columns for clocks than they do, and errs towards refusing.

const RATE_TOLERANCE = 0.1;
const RISES_PER_FALL = 20; // a logger's clock may start again
const FALSE_DATE_RATIO = 1e5; // nanoseconds of uptime may pass for a date in milliseconds
const PAUSE_STEPS = 3;
const [JITTER, STEADY_SHARE] = [0.15, 0.8];
const UNIX_SECONDS = [1e9, 2.2e9];
const SPREADSHEET_DAYS = [36526, 51136];
const TIME_NAME =
  /time|date|stamp|clock|elapsed|epoch|tick|milli|micro|nano|sec|zeit|tiempo|temps|(^|[\W_])(ts?|[mun]s)\W*$/;
const COUNTER_NAME = /(^|[\W_])(id|uid|idx|index|i|n|no|nr|num|number|row|line|sample|seq|sequence|frame)\W*$|^#$/;
const TICK_NAMES = [
  [1e-9, /nano|([\W_]|time|stamp)ns(ec)?\W*$/],
  [1e-6, /micro|([\W_]|time|stamp)[u\u03bc]s(ec)?\W*$/],
  [1e-3, /milli|([\W_]|time|stamp)ms(ec)?\W*$/],
  [1, /seconds|[\W_]s(ec)?\W*$/],
];
const TIME_OF_DAY = /(\d\d?):(\d\d):(\d\d(?:[.,]\d+)?)/;

const stepsOf = (ticks) => ticks.slice(1).map((tick, n) => tick - ticks[n]);
const share = (values, test) => values.filter(test).length / values.length;

function median(values) {
  const sorted = Float64Array.from(values).sort();
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

// Returns whether a column of numbers is a clock or a counter. A signal falls too.
function onlyRises(values) {
  const steps = stepsOf(values);
  const rises = steps.filter((step) => step > 0).length;
  return rises > 1 && rises > RISES_PER_FALL * steps.filter((step) => step < 0).length;
}

function secondsOfDay(cell) {
  const [, hours, minutes, seconds] = cell.match(TIME_OF_DAY) ?? [];
  return 3600 * hours + 60 * minutes + Number(seconds?.replace(",", "."));
}

// Returns the length of a tick, if the column's name gives it or its values are dates.
function tickSeconds(name, ticks, step) {
  const within = ([low, high], seconds) => share(ticks, (tick) => tick * seconds < low || tick * seconds > high) === 0;
  const named = TICK_NAMES.find(([, pattern]) => pattern.test(name));
  const dated = TICK_NAMES.find(([seconds]) => within(UNIX_SECONDS, seconds) && (seconds < 1 || step <= 1));
  return (named ?? dated)?.[0] ?? (within(SPREADSHEET_DAYS, 1) && step < 1e-3 ? 86400 : undefined);
}

// Returns the rate in Hz that a column gives, if any. A clock that names no unit counts as the model's did.
function clockRate({ name, cells, values }, modelRate) {
  const [folded, ticks] = [fold(name), values ?? cells.map(secondsOfDay)];
  const steps = stepsOf(ticks);
  const usual = median(steps.filter((step) => step > 0));
  const steady = share(steps, (step) => Math.abs(step - usual) < JITTER * usual) >= STEADY_SHARE;
  const keepsTime = onlyRises(ticks) && (steady || !name) && !COUNTER_NAME.test(folded);
  const timing = !values || TIME_NAME.test(folded) || keepsTime;
  const kept = steps.filter((step) => step >= 0 && step <= PAUSE_STEPS * usual);
  if (!timing || !kept.length) return undefined;
  const step = sum(kept) / kept.length;
  const tick = values ? tickSeconds(folded, ticks, step) : 1;
  if (tick && modelRate * step * tick <= FALSE_DATE_RATIO) return 1 / (step * tick);
  if (step === 1 || folded.includes("tick")) return undefined;
  return 1000 ** Math.round(Math.log(modelRate * step) / Math.log(1000)) / step;
}

const ratesAgree = (one, other) => Math.max(one, other) <= (1 + RATE_TOLERANCE) * Math.min(one, other);
