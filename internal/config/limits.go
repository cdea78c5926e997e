package config

import "flightgate/internal/limits"

func readLimits(top mapping) (limits.Limits, error) { return limits.Limits{}, nil }
