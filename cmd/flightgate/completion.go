package main

import (
	"io"
	"os"
	"slices"
	"strings"

	"flightgate/cmd/flightgate/internal/terminal"

	"github.com/alecthomas/kong"
	"github.com/willabides/kongplete"
)

// completionScripts have a shell run the program with COMP_LINE set, and offer
// file names too.
var completionScripts = map[string]string{
	"bash": "complete -o default -C flightgate flightgate\n",
	"zsh": `(( $+functions[compdef] )) || { autoload -Uz compinit && compinit }
autoload -Uz bashcompinit && bashcompinit
complete -o default -C flightgate flightgate
`,
	"fish": `complete --command flightgate --arguments '(COMP_LINE=(commandline --current-process --cut-at-cursor) flightgate)'
`,
}

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

func (k *completionCommand) Run(c terminal.Console) error {
	_, err := io.WriteString(c.Out, completionScripts[k.Shell])
	return err
}

// complete prints the words that may come next, if a shell is asking for them.
func complete(c terminal.Console, parser *kong.Kong) (asked bool) {
	if os.Getenv("COMP_LINE") == "" {
		return false
	}
	var offered strings.Builder
	parser.Stdout = &offered
	kongplete.Complete(parser, kongplete.WithExitFunc(func(int) {}))
	// An optional flag has the empty word among its values.
	for _, word := range slices.Sorted(strings.FieldsSeq(offered.String())) {
		c.Printf("%s\n", word)
	}
	return true
}
