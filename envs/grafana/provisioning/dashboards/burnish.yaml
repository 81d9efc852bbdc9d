apiVersion: 1
providers:
  - name: Burnish
    type: file
    options:
      path: /var/lib/grafana/dashboards
