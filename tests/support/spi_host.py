"""core.h's SPI driver, and the Arduino sketch, as native code whose transfers go to a Python function."""

import ctypes

import numpy as np

from .flow_tools import ROOT, shell

OK, NO_ANSWER, OTHER_MODEL, NAN = 0, -1, -2, -3
_TRANSFER = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.POINTER(ctypes.c_uint8), ctypes.c_size_t)

_DRIVER = """
#include "core.h"
static gatemint_spi spi;
int start(gatemint_spi_transfer transfer) { return gatemint_spi_open(&spi, transfer, 0); }
int ask(const uint8_t *words, int64_t *result) { return gatemint_spi_ask(&spi, words, result); }
"""
# As much of the Arduino library as the sketch uses.
_ARDUINO = """
#include <cctype>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#define F(text) text
enum { LOW, HIGH, OUTPUT, MSBFIRST, SPI_MODE0, SS };
static void (*wire)(void *, uint8_t *, size_t);
static int cs = HIGH;
inline void pinMode(int, int) {}
inline void digitalWrite(int pin, int level) { if (pin == SS) cs = level; }
struct SPISettings { SPISettings(uint32_t, int, int) {} };
static struct {
  void begin() {}
  void beginTransaction(SPISettings) {}
  void endTransaction() {}
  void transfer(uint8_t *bytes, size_t count) { if (cs == LOW) wire(0, bytes, count); }
} SPI;
static struct {
  std::string typed, shown;
  void begin(int) {}
  bool available() { return !typed.empty(); }
  size_t readBytes(char *bytes, size_t count) {
    count = typed.copy(bytes, count);
    typed.erase(0, count);
    return count;
  }
  void println(const char *text) { shown += text; }
  void println(double value, int decimals) {
    char text[400];
    snprintf(text, sizeof text, "%.*f", decimals, value);
    shown += text;
  }
} Serial;
void setup(), loop();
extern "C" void start(decltype(wire) transfer) { wire = transfer; setup(); }
extern "C" const char *type(const char *line) {
  Serial.typed = line, Serial.shown = "";
  while (Serial.available())
    loop();
  return Serial.shown.c_str();
}
"""


class Host:
    """`exchange` takes the bits of one transfer, and gives those that came back."""

    def __init__(self, folder, header, exchange, *, sketch=False):
        (folder / "core.h").write_text(header)
        (folder / "driver.c").write_text(_DRIVER)
        (folder / "SPI.h").write_text(_ARDUINO)
        source = ["-x", "c++", ROOT / "examples/arduino/classify/classify.ino"] if sketch else ["driver.c"]
        flags = ["-Wall", "-Wextra", "-Werror", "-I.", "-shared", "-fPIC", "-o", "host.so"]
        shell(["g++" if sketch else "gcc", *flags, *source], cwd=folder)
        self.library, self.exchange, self.transfers = ctypes.CDLL(str(folder / "host.so")), exchange, 0
        self._callback = _TRANSFER(self._transfer)

    def _transfer(self, context, pointer, count):
        data = np.ctypeslib.as_array(pointer, (count,))
        data[:] = np.packbits(self.exchange(np.unpackbits(data)))
        self.transfers += 1

    def start(self):
        return self.library.start(self._callback)

    def ask(self, words, outputs):
        result = (ctypes.c_int64 * outputs)()
        return self.library.ask(words.tobytes(), result), list(result)

    def type(self, line):
        self.library.type.restype = ctypes.c_char_p
        return self.library.type(line.encode()).decode()
