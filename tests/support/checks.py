"""Random checks for unknown input behind a front end."""

import numpy as np
from gatemint.spec.chain import Chain, extract
from gatemint.spec.unknown import Regions, SumLimit
from msgspec.structs import replace
from support.chains import noise


def with_check(chain, check):
    return Chain(chain.front, replace(chain.model, unknown=check))


def random_limit(features, rng, share):
    """A limit on up to three features, which about `share` of the rows keep, one of them exactly."""
    read = rng.permutation(features.shape[1])[: rng.integers(1, 4)]
    weights = rng.choice([-2, -1, 1, 3], len(read))
    most = np.quantile(features[:, read] @ weights, share, method="lower")
    return SumLimit(tuple(read.tolist()), tuple(weights.tolist()), int(most))


def checked_chain(chain, rng, *, limits=2, regions=2, unless_alarm=False, codes=None):
    """The chain with a check that fires on about half of `codes`, or of `noise`. It may read any feature."""
    features = extract(chain.front, noise(chain.front, 40, rng) if codes is None else codes)
    share = (1 - 0.3 ** (1 / max(regions, 1))) ** 0.5
    check = Regions(
        tuple(random_limit(features, rng, 0.7 ** (1 / limits)) for _ in range(limits)),
        tuple(tuple(random_limit(features, rng, share) for _ in range(2)) for _ in range(regions)),
        unless_alarm=unless_alarm,
    )
    return with_check(chain, check)
