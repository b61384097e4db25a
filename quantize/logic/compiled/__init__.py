"""The logic search's inner loops, which Numba compiles. Only a search that runs imports them."""
