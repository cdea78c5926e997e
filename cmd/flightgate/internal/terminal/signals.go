package terminal

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// UntilSignal is cancelled by the first signal to stop. The next one ends the
// process at once.
func UntilSignal(ctx context.Context) (context.Context, context.CancelFunc) {
	if signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		return until(ctx, os.Interrupt, syscall.SIGTERM)
	}
	return until(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
}

// UntilSignalReloading is like UntilSignal, but passes SIGHUP on.
func UntilSignalReloading(ctx context.Context) (context.Context, <-chan os.Signal, context.CancelFunc) {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	ctx, stop := until(ctx, os.Interrupt, syscall.SIGTERM)
	return ctx, hangups, func() {
		stop()
		signal.Stop(hangups)
	}
}

func until(ctx context.Context, signals ...os.Signal) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(ctx, signals...)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}
