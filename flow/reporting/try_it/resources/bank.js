// The filter bank, as spec/front/bank/ specifies it. Products and totals may pass the 32 bits of >>.

// Returns what a band is fed, from the codes of its channel.
function feedOf(codes, { halved, steep }, { guard_bits, smoothing }) {
  let feed = Int32Array.from(codes).map((code, n) => (n ? (code - codes[n - 1]) << guard_bits : 0));
  if (halved) {
    for (let pass = 0; pass < smoothing; pass++) for (let n = feed.length - 1; n > 0; n--) feed[n] += feed[n - 1];
    feed = feed.filter((_, n) => n % 2);
  }
  for (let n = feed.length - 1; steep && n > 0; n--) feed[n] -= feed[n - 1];
  return feed;
}

// Returns each band's level in each of so many equal stretches of the channels' codes.
function bandLevels(channels, { bands, bank }, stretches) {
  const [feeds, one, samples] = [{}, 2 ** bank.fraction_bits, Math.floor(channels[0].length / stretches)];
  return bands.map((band) => {
    const { channel, first, second, halved, steep, trim } = band;
    const feed = (feeds[[channel, halved, steep]] ??= feedOf(channels[channel], band, bank));
    let [n, last, before] = [0, 0, 0];
    return Array.from({ length: stretches }, (_, stretch) => {
      let total = 0;
      for (const end = Math.floor(((stretch + 1) * samples) / (halved ? 2 : 1)); n < end; n++) {
        const output = feed[n] + Math.floor((first * last - second * before) / one);
        total += Math.abs(output);
        before = last;
        last = output;
      }
      return logCode(Math.floor(total / 2 ** trim));
    });
  });
}

function extractFeatures(channels, front) {
  const levels = bandLevels(channels, front, front.stretches);
  const loudest = Math.max(...levels.flat());
  return front.features.map(({ band, stretch }) => {
    if (band === null) return loudest;
    return front.relative ? Math.max(levels[band][stretch] - loudest + front.bank.depth, 0) : levels[band][stretch];
  });
}
