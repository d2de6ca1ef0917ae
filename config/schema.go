package config

import _ "embed"

//go:embed schema.json
var schema string

// JSONSchema describes the config file to editors. The gate's own checks do not use it.
func JSONSchema() string { return schema }
