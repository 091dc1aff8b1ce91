# All three use the host's network, so the same configuration serves here and under systemd.
# Only 443, 8883 and 8884 are open; the web port and plain MQTT stay on loopback.
x-common: &common
  network_mode: host
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local

services:
  streamer:
    <<: *common
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    env_file: /etc/streamer/streamer.env
    cap_drop: [ALL]
    stop_grace_period: 30s
    depends_on: [mosquitto]
    volumes:
      - data:/var/lib/streamer
      - logins:/var/lib/streamer-logins

  mosquitto:
    <<: *common
    image: eclipse-mosquitto:2.0
    volumes:
      - ./mosquitto.conf:/mosquitto/config/mosquitto.conf:ro
      - /etc/streamer/tls:/etc/streamer/tls:ro
      - /var/lib/mosquitto:/var/lib/mosquitto
      - logins:/var/lib/streamer-logins:ro

  caddy:
    <<: *common
    image: caddy:2
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - /etc/streamer/tls:/etc/streamer/tls:ro

volumes:
  data:
  logins:
