apiVersion: 1
datasources:
  - name: Burnish
    uid: burnish
    type: influxdb
    access: proxy
    url: http://influxdb:8086
    isDefault: true
    jsonData:
      dbName: burnish
