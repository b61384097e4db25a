"""What the report says of a proof. Every account of one goes through here, so none claims too much."""

import msgspec

from ...sim.proof.scope import CLASSIFIER_CLAIM, FRONT_SIMULATED
from ..store.contents import Run
from ..store.records import ProofRecord


def reported_proof(run: Run) -> ProofRecord | None:
    """Returns the run's proof, which behind a front end speaks of the classifier alone.

    A folder from release 0.2.0 also records that no sum of the front end can overflow, which was not shown.
    """
    proof = run.proof
    if not (proof and proof.proved and run.front):
        return proof
    claims = tuple(claim for claim in proof.claims if claim.startswith(CLASSIFIER_CLAIM))
    others = (part for part in proof.simulated if "front end" not in part)
    return msgspec.structs.replace(proof, claims=claims, simulated=(FRONT_SIMULATED, *others))


def proof_heading(run: Run) -> str:
    """Returns the line that stands above the claims."""
    proof = run.proof
    assert proof is not None
    if not proof.proved:
        return "Not proved"
    reading = " as Yosys reads it" if proof.edited else ""
    if run.front:
        return f"The classifier is proved{reading}, and the front end is simulated"
    return f"Proved{reading}"
