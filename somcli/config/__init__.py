"""Settings: `schema` declares them, `loading` reads them from YAML."""
