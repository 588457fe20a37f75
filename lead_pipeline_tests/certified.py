"""A certificate for tests and benchmarks whose subject is not certification."""

from lead_pipeline.operations.certification.basis import current_basis
from lead_pipeline.operations.certification.signing import sign
from lead_pipeline.operations.certification.statement import Disposition


def certify(pipeline):
    """Sign for the settings and secrets as they are now. No gate is tested, so no stand-in sees a request."""
    rt = pipeline.rt
    return sign(rt, current_basis(rt), [], "Test operator", Disposition.APPROVE_FOR_BUILD)
