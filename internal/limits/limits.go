package limits

// Limits are the configurable ones. Zero stands for a limit's default.
type Limits struct{}
