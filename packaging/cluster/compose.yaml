# Three daemons on three NATS servers. This file has not been run: see docs/installing.md.
name: openclawd

# NATS parses a variable's value as it does its config, so it needs the quotes.
x-password: &password "'${NATS_PASSWORD:?}'"

x-nats: &nats
  image: nats:2.15
  command: [--config, /etc/nats/cluster.conf]
  configs: [{ source: nats, target: /etc/nats/cluster.conf }]
  restart: unless-stopped

x-daemon: &daemon
  build: ../..
  environment:
    OPENCLAWD_CONFIG: /etc/openclawd/openclawd.toml
    NATS_PASSWORD: ${NATS_PASSWORD:?}
    TELEGRAM_BOT_TOKEN: ${TELEGRAM_BOT_TOKEN:?}
    OPENAI_BASE_URL: ${OPENAI_BASE_URL:?}
    OPENAI_API_KEY: ${OPENAI_API_KEY:-}
    OPENAI_MODEL: ${OPENAI_MODEL:?}
  configs: [{ source: openclawd, target: /etc/openclawd/openclawd.toml }]
  depends_on: [nats-1, nats-2, nats-3]
  restart: unless-stopped # also for a start before NATS has a leader
  stop_grace_period: 30s
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  nats-1: { <<: *nats, environment: { NAME: nats-1, PASSWORD: *password }, volumes: ["nats-1:/data"] }
  nats-2: { <<: *nats, environment: { NAME: nats-2, PASSWORD: *password }, volumes: ["nats-2:/data"] }
  nats-3: { <<: *nats, environment: { NAME: nats-3, PASSWORD: *password }, volumes: ["nats-3:/data"] }
  openclawd-1: { <<: *daemon, ports: ["127.0.0.1:7871:7878"], volumes: ["openclawd-1:/var/lib/openclawd"] }
  openclawd-2: { <<: *daemon, ports: ["127.0.0.1:7872:7878"], volumes: ["openclawd-2:/var/lib/openclawd"] }
  openclawd-3: { <<: *daemon, ports: ["127.0.0.1:7873:7878"], volumes: ["openclawd-3:/var/lib/openclawd"] }

configs:
  nats: { file: nats.conf }
  openclawd: { file: openclawd.toml }

volumes:
  nats-1:
  nats-2:
  nats-3:
  openclawd-1:
  openclawd-2:
  openclawd-3:
