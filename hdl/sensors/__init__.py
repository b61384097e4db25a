"""Designs that read a sensor with no host. Each sensor has a folder, and `base.Sensor` says what it holds."""
