// Package config reads the settings of sources, from a YAML file or from a URL's
// parameters. Its errors never repeat a value, because any may be a misplaced
// password.
package config
