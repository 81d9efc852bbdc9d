"""Where samples are stored and queried: files, or InfluxDB."""
