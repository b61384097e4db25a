// Asks a gatemint board for verdicts over SPI. Copy your run folder's core.h beside this file, and build the
// board with `gatemint build DIR --link spi`. Its pins take 3.3 V, so a 5 V Arduino needs a level shifter.
//
// Type a row's values into the serial monitor, with spaces between them. In your own sketch, fill `values`
// from your sensors.
#include <SPI.h>

// On an AVR, double has 32 bits, so a value very near the edge of a step may get the next code.
#define GATEMINT_ALLOW_SHORT_DOUBLE
#include "core.h"

const int CS_PIN = SS;  // pin 10 on an Uno, and 5 on a classic ESP32
const uint32_t SPI_HZ = 2000000;  // a sixth of the iCEBreaker's 12 MHz
const size_t LONGEST_NUMBER = 40;  // characters

gatemint_spi board;
double values[GATEMINT_INPUTS];

void transfer(void *, uint8_t *bytes, size_t count) {
  SPI.beginTransaction(SPISettings(SPI_HZ, MSBFIRST, SPI_MODE0));
  digitalWrite(CS_PIN, LOW);
  SPI.transfer(bytes, count);
  digitalWrite(CS_PIN, HIGH);
  SPI.endTransaction();
}

void complain(int status) {
  if (status == GATEMINT_SPI_OTHER_MODEL)
    Serial.println(F("The board holds another model."));
  else if (status == GATEMINT_SPI_NAN)
    Serial.println(F("A value is not a number."));
  else if (status == GATEMINT_SPI_NO_ANSWER)
    Serial.println(F("The board does not answer."));
}

void setup() {
  Serial.begin(115200);
  pinMode(CS_PIN, OUTPUT);
  digitalWrite(CS_PIN, HIGH);
  SPI.begin();
  complain(gatemint_spi_open(&board, transfer, nullptr));
}

// The next character of the line. A line also ends where typing pauses for a second.
char readCharacter() {
  char character;
  return Serial.readBytes(&character, 1) ? character : '\n';
}

// Reads a line into `values`, and returns whether it began with a number for each. It holds only one number's
// text at a time, since a long line would not fit in an Uno's RAM.
bool readValues() {
  char text[LONGEST_NUMBER + 1], character;
  size_t length = 0;
  int count = 0;
  bool sound = true;
  do {
    character = readCharacter();
    if (!sound || count == GATEMINT_INPUTS)
      continue;
    if (!isspace((unsigned char)character)) {
      sound = length < LONGEST_NUMBER;
      text[length++] = character;
    } else if (length) {
      char *end;
      text[length] = 0;
      values[count++] = strtod(text, &end);
      sound = end == text + length;
      length = 0;
    }
  } while (character != '\n');
  return sound && count == GATEMINT_INPUTS;
}

// Prints the class, or a regressor's value. Input that is far from all that training saw gets neither.
void report(const int64_t result[GATEMINT_OUTPUTS]) {
#ifdef GATEMINT_HAS_UNKNOWN
  if (gatemint_unknown(values, result)) {
    Serial.println(F("unknown"));
    return;
  }
#endif
#ifdef GATEMINT_CLASSES
  Serial.println(gatemint_class(result[0]));
#else
  Serial.println(gatemint_value(result), GATEMINT_DECIMALS);
#endif
}

void loop() {
  if (!Serial.available())
    return;
  if (!readValues()) {
    Serial.println(F("Give a number for each feature."));
    return;
  }

  int64_t result[GATEMINT_OUTPUTS];
  const int status = gatemint_spi_classify(&board, values, result);
  if (status == GATEMINT_SPI_OK)
    report(result);
  complain(status);
}
