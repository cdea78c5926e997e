// Package config reads the YAML file, and the settings of sources from a URL's
// parameters. Its errors never repeat a value, because any may be a misplaced
// password.
package config
