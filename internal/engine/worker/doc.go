// Package worker is an [engine.Engine] whose DuckDB runs in child processes, so that
// no statement can end the server or outgrow its limits.
//
// A worker is this same program, and serves one binder call or one executor's loan at
// a time. It is killed if it passes its memory or ignores a cancel, and then only that
// call or loan fails. It gets no environment, no configuration and no source: the
// server reads every input itself, and passes the batches through shared memory.
// A worker exits when its link to the server closes, however the server ended.
package worker
