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
      - logins:/etc/mosquitto/conf.d/streamer

  mosquitto:
    <<: *common
    image: eclipse-mosquitto:2.0
    command:
      - sh
      - -c
      - |
        sh /follow-logins.sh /etc/mosquitto/conf.d/streamer kill -HUP 1 &
        exec mosquitto -c /mosquitto/config/mosquitto.conf
    volumes:
      - ./follow-logins.sh:/follow-logins.sh:ro
      - ./mosquitto.conf:/mosquitto/config/mosquitto.conf:ro
      - /etc/mosquitto/certs:/etc/mosquitto/certs:ro
      - /var/lib/mosquitto:/var/lib/mosquitto
      - logins:/etc/mosquitto/conf.d/streamer:ro

  caddy:
    <<: *common
    image: caddy:2
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - /etc/mosquitto/certs:/etc/mosquitto/certs:ro

volumes:
  data:
  logins:
