"""The front ends, which turn an image or a window of a recording into integer features."""
