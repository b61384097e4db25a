// The pixel front end, as spec/front/pixels.py specifies it.

function extractFeatures(pixels, { region: [left, top, width], width: stride, block, features }) {
  const columns = Math.floor(width / block);
  return features.map((number) => {
    const [x, y] = [left + block * (number % columns), top + block * Math.floor(number / columns)];
    let total = 0;
    for (let row = y; row < y + block; row++) {
      for (let column = x; column < x + block; column++) total += pixels[row * stride + column];
    }
    return Math.floor(total / block ** 2);
  });
}
