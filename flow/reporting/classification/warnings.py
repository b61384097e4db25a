"""The warnings that a classifier's answers give."""

from ..warnings import judge_model as judge_model
