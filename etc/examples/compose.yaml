# Two containers under the policy in containers.yaml. The web server passes on what
# the database says.
services:
  db:
    image: busybox
    container_name: db-1
    command: nc -ll -p 5432 -e echo hello from the database
    networks: [db]
  web:
    image: busybox
    container_name: web-1
    command: nc -ll -p 80 -e nc db-1 5432
    networks: [web]
    ports: ["8080:80"]
    # The gateway's name server, whatever the host itself uses.
    dns: 169.254.0.53

networks:
  db: {driver: gbp, ipam: {driver: "null"}, driver_opts: {group: db}}
  web: {driver: gbp, ipam: {driver: "null"}, driver_opts: {group: web}}
