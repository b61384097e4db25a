"""The words that say how far the proof of a core with a front end reaches. The report shares them."""

CLASSIFIER_CLAIM = "in the classifier, "
"""How each claim starts, since nothing outside the classifier is proved."""
FRONT_SIMULATED = "the front end, of which nothing is proved: it is compared on files, worst cases and noise"
CHECK_SIMULATED = (
    "the output `unknown`, of which nothing is proved: it is compared on both sides of its limits"
)
