"""From an RoI to a person: templates, the scan, the verifier and its threshold."""
