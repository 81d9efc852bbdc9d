# InfluxDB and Grafana, reachable from this machine only.
#   docker compose -f envs/compose.yaml up -d
#   burnish tune ... --influxdb http://127.0.0.1:8086      then open http://127.0.0.1:3000
services:
  influxdb:
    image: influxdb:1.11
    ports: ["127.0.0.1:8086:8086"]
    environment:
      INFLUXDB_DB: burnish
      INFLUXDB_REPORTING_DISABLED: "true"
      # Every candidate is a value of the tag container_name, and the default allows 100,000.
      INFLUXDB_DATA_MAX_VALUES_PER_TAG: "0"
      INFLUXDB_DATA_MAX_SERIES_PER_DATABASE: "0"
    volumes: ["influxdb:/var/lib/influxdb"]
  grafana:
    image: grafana/grafana:11.6.0
    ports: ["127.0.0.1:3000:3000"]
    depends_on: [influxdb]
    environment:
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /var/lib/grafana/dashboards/burnish.json
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/var/lib/grafana/dashboards:ro
volumes:
  influxdb:
