// Decoding a PNG file's own samples. A canvas would cut them to 8 bits, and round them as it premultiplies alpha.

const PNG_SIGNATURE = "\x89PNG\r\n\x1a\n";
const PNG_CHANNELS = { 0: 1, 2: 3, 3: 1, 4: 2, 6: 4 }; // by colour type: grey, RGB, palette, grey and alpha, RGBA
// For each pass of an interlaced image: its first column and row, and its steps across and down.
const ADAM7 = [[0, 0, 8, 8], [4, 0, 8, 8], [0, 4, 4, 8], [2, 0, 4, 4], [0, 2, 2, 4], [1, 0, 2, 2], [0, 1, 1, 2]];

const letters = (bytes) => String.fromCharCode(...bytes);
const viewOf = (bytes) => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
const isPng = (bytes) => letters(bytes.subarray(0, 8)) === PNG_SIGNATURE;

// Returns the contents of the chunks of each type, in order.
function pngChunks(bytes) {
  const chunks = {};
  for (let at = PNG_SIGNATURE.length; at + 8 <= bytes.length && !chunks.IEND; ) {
    const length = viewOf(bytes).getUint32(at);
    (chunks[letters(bytes.subarray(at + 4, at + 8))] ??= []).push(bytes.subarray(at + 8, at + 8 + length));
    at += length + 12;
  }
  return chunks;
}

async function inflate(pieces) {
  const stream = new Blob(pieces).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

function paeth(left, above, corner) {
  const [a, b, c] = [Math.abs(above - corner), Math.abs(left - corner), Math.abs(left + above - 2 * corner)];
  return a <= b && a <= c ? left : b <= c ? above : corner;
}

const PNG_FILTERS = [() => 0, (left) => left, (left, above) => above, (left, above) => (left + above) >> 1, paeth];

// Yields each line's bytes with its filter undone, and the place of its pixels.
function* pngLines(data, width, height, pixelBits, interlaced) {
  const back = Math.ceil(pixelBits / 8);
  let at = 0;
  for (const [left, top, across, down] of interlaced ? ADAM7 : [[0, 0, 1, 1]]) {
    const length = Math.ceil((Math.ceil((width - left) / across) * pixelBits) / 8);
    for (let y = top, above = new Uint8Array(length); length > 0 && y < height; y += down) {
      const [guess, line] = [PNG_FILTERS[data[at]], data.subarray(at + 1, (at += length + 1))];
      if (!guess || line.length < length) throw new RangeError("the pixels are cut short");
      for (let n = 0; n < length; n++) {
        line[n] += n < back ? guess(0, above[n], 0) : guess(line[n - back], above[n], above[n - back]);
      }
      yield { line, y, left, across };
      above = line;
    }
  }
}

// Returns the EXIF orientation, from 1 to 8, wherever Pillow finds it.
async function pngOrientation(chunks) {
  const decode = (bytes) => new TextDecoder().decode(bytes);
  const texts = [...(chunks.tEXt ?? []), ...(chunks.iTXt ?? [])].map(decode);
  for (const chunk of chunks.zTXt ?? []) {
    const start = chunk.indexOf(0) + 2;
    texts.push(decode(chunk.subarray(0, start)) + decode(await inflate([chunk.subarray(start)])));
  }
  const hex = texts.find((text) => text.startsWith("Raw profile type exif\0"))?.split("\n").slice(3).join("");
  let exif = chunks.eXIf?.[0] ?? Uint8Array.from(hex?.match(/../g) ?? [], (pair) => parseInt(pair, 16));
  if (letters(exif.subarray(0, 4)) === "Exif") exif = exif.subarray(6);
  if (exif.length) {
    const [view, little] = [viewOf(exif), exif[0] === "I".charCodeAt(0)];
    const table = view.getUint32(4, little);
    for (let n = 0, at = table + 2; n < view.getUint16(table, little); n++, at += 12) {
      if (view.getUint16(at, little) === 0x0112) return view.getUint16(at + 8, little);
    }
  }
  return Number(texts.join("").match(/tiff:Orientation(?:="|>)(\d)/)?.[1] ?? 1);
}

// Returns a picture: `rgba` has four samples for each pixel. They have 8 bits, but for the colours of a
// `deep` picture, which have 16. `grey` says that the file has one channel.
async function decodePng(bytes) {
  const chunks = pngChunks(bytes);
  const [header, palette, clear] = [chunks.IHDR[0], chunks.PLTE?.[0], chunks.tRNS?.[0]];
  const [width, height] = [viewOf(header).getUint32(0), viewOf(header).getUint32(4)];
  const [bits, type, channels, deep] = [header[8], header[9], PNG_CHANNELS[header[9]], header[8] === 16];
  const frames = chunks.acTL ? viewOf(chunks.acTL[0]).getUint32(0) : 1;
  if (frames > 1) throw new Refusal(`It holds ${frames} images: save each as a file of its own.`);

  const sample = (line, n) =>
    deep ? (line[2 * n] << 8) | line[2 * n + 1] : (line[(n * bits) >> 3] >> (8 - bits - ((n * bits) & 7))) % 2 ** bits;
  const [colours, gain] = [channels < 3 ? 1 : 3, deep ? 1 : 255 / (2 ** bits - 1)];
  const key = clear && type !== 3 && Array.from({ length: colours }, (_, n) => viewOf(clear).getUint16(2 * n));
  if (key && (bits === 2 || bits === 4 || (deep && colours > 1))) {
    // Pillow compares such a key with samples that it has already brought to 8 bits.
    throw new Refusal(`Decoders differ on its transparent colour. Run ${predictCommand()}`);
  }
  const data = await inflate(chunks.IDAT);
  const rgba = new (deep ? Uint16Array : Uint8Array)(4 * width * height);
  for (const { line, y, left, across } of pngLines(data, width, height, bits * channels, header[12])) {
    for (let x = left, n = 0; x < width; x += across, n += channels) {
      const [at, first] = [4 * (y * width + x), sample(line, n)];
      for (let colour = 0; colour < 3; colour++) {
        rgba[at + colour] = type === 3 ? palette[3 * first + colour] : gain * sample(line, n + (colour % colours));
      }
      if (type === 3) rgba[at + 3] = clear?.[first] ?? 255;
      else if (channels > colours) rgba[at + 3] = sample(line, n + colours) >> (deep ? 8 : 0);
      else rgba[at + 3] = key && key.every((value, colour) => value === sample(line, n + colour)) ? 0 : 255;
    }
  }
  return { width, height, rgba, deep, grey: type === 0, orientation: await pngOrientation(chunks) };
}
