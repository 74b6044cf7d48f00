# The daemon and the household's page. docs/container.md has the three steps before `docker compose up`.
name: doorsight

x-confined: &confined
  build: .
  init: true
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  ulimits: {core: 0} # a core dump would hold camera frames and passwords
  tmpfs: [/tmp]
  restart: unless-stopped

services:
  daemon:
    <<: *confined
    stop_grace_period: 30s
    environment:
      TZ: ${TZ:-UTC}
    volumes:
      - data:/data
      - runtime:/run/doorsight
      - {type: bind, source: ./doorsight.toml, target: /etc/doorsight.toml, read_only: true, bind: {create_host_path: false}}
    depends_on:
      page: {condition: service_healthy} # until that has made the first gallery, the daemon restarts

  page:
    <<: *confined
    command: >-
      doorsight review /data/visits /data/people -o /data/home.gallery --empty --runtime /run/doorsight --no-browser
      --listen 0.0.0.0 --port 8443 --password-file /data/password --behind-proxy
    environment:
      TZ: ${TZ:-UTC}
    # For a reverse proxy on this machine, which adds TLS.
    ports: ["127.0.0.1:8443:8443"]
    volumes:
      - data:/data
      - runtime:/run/doorsight
    healthcheck:
      test: [CMD, python3, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:8443/healthz')"]
      interval: 30s
      start_period: 5m

volumes:
  data:
  runtime:
    driver_opts: {type: tmpfs, device: tmpfs, o: "uid=1000,gid=1000,mode=0700,size=4m"}
