"""Who a lead is."""

import re
from hashlib import sha256

LEAD_ID = re.compile(r"lead_[0-9a-f]{20}")


def lead_id_for(key: str) -> str:
    """The id of the person with this normalised email or, lacking one, this E.164 phone."""
    return "lead_" + sha256(key.encode()).hexdigest()[:20]
