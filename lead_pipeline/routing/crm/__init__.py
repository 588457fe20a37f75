"""Writing leads to the CRM: the store itself, HubSpot or a signed webhook."""

from lead_pipeline.routing.crm.setup import check_crm, crm_destination, setup_problems

__all__ = ["check_crm", "crm_destination", "setup_problems"]
