"""What happens to a scored lead: owner, approval, CRM, handoff and follow-up."""
