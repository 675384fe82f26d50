# Containers on a machine with one network card. The groups have no targets: each
# container becomes one for as long as it runs.
version: 1
project: shop

external_segments:
  # With [agent] nat_segments = default, this is a network inside the host.
  default:
    cidr: 100.96.0.0/24
    port_address_translation: true
    external_routes:
      - {destination: 0.0.0.0/0, nexthop: 100.96.0.1}

l3_policies:
  # Not all of 10.0.0.0/8, in which the machine's own network may be.
  default: {ip_pool: 10.213.0.0/16}

policy_rule_sets:
  http: {allow: [tcp/80]}
  sql: {allow: [tcp/5432]}
  updates: {allow: [tcp/80, tcp/443]}

policy_target_groups:
  web: {provides: [http], consumes: [sql, updates]}
  db: {provides: [sql]}

external_policies:
  internet: {consumes: [http]}
  mirrors: {provides: [updates], domains: [example.com, "*.example.org"]}

expect:
  - {from: web, to: db, allow: tcp/5432}
  - {from: db, to: web, deny: any}
  - {from: web, to: example.com, allow: tcp/443}
  - {from: web, to: example.net, deny: any}
