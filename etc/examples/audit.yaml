# A shop that is already running, and whose rules are half known. Its groups are in
# audit mode, so nothing is cut off while `gbp-lite learn` finds the rest.
version: 1
project: shop

policy_rule_sets:
  api: {allow: [tcp/8080, tcp/8081]}

policy_target_groups:
  web: {enforcement: audit, consumes: [api], targets: [web-1]}
  app: {enforcement: audit, provides: [api], targets: [app-1]}
  db: {enforcement: audit, targets: [db-1]}
  vault: {targets: [vault-1]}
