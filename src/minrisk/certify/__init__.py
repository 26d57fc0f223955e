"""From decisions on unseen rows to bounds on their cost: certificates, audits and alarms."""
