"""The registry of sensors. It needs no Amaranth."""

SENSORS = ("hm01b0", "adxl345")
