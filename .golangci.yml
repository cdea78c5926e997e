version: "2"

run:
  timeout: 15m

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard
  enable: [depguard, errorlint, gocritic, misspell, nolintlint, revive, unconvert, unparam]
  exclusions:
    # A comment is asked for where it says something, not on every exported method.
    presets: [comments]
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      # Which of the project's packages each may import. Commands and tests may import any.
      # In lax mode the longest matching prefix decides.
      rules:
        gateway:
          list-mode: lax
          files:
            - "${base-path}/gateway/**"
            - "!$test"
          allow:
            - flightgate/internal/limits
            - flightgate/pushdown
            - flightgate/gateway
            - flightgate/internal/session
            - flightgate/internal/query
            - flightgate/catalog
            - flightgate/internal/auth
            - flightgate/internal/state
            - flightgate/internal/streaming
          deny: &project
            - pkg: flightgate/
              desc: this layer may not depend on it; see docs/architecture.md
        session:
          list-mode: lax
          files:
            - "${base-path}/internal/session/**"
            - "!$test"
          allow:
            - flightgate/internal/limits
            - flightgate/pushdown
            - flightgate/internal/statement
            - flightgate/internal/streaming
            - flightgate/internal/query
            - flightgate/catalog
            - flightgate/internal/auth
          deny: *project
        streaming:
          list-mode: lax
          files:
            - "${base-path}/internal/streaming/**"
            - "!$test"
          allow:
            - flightgate/pushdown
            - flightgate/internal/query
            - flightgate/catalog
            - flightgate/internal/auth
            - flightgate/internal/state
          deny: *project
        query:
          list-mode: lax
          files:
            - "${base-path}/internal/query/**"
            - "!$test"
          allow:
            - flightgate/internal/limits
            - flightgate/internal/statement
            - flightgate/pushdown
            - flightgate/internal/query
            - flightgate/internal/engine
            - flightgate/internal/carrier
            - flightgate/catalog
            - flightgate/partitioning
            - flightgate/internal/auth
          deny: *project
        catalog:
          list-mode: lax
          files:
            - "${base-path}/catalog/**"
            - "!$test"
          allow:
            - flightgate/pushdown
            - flightgate/internal/auth
            - flightgate/internal/state
          deny: *project
        fileformat:
          list-mode: lax
          files:
            - "${base-path}/fileformat/**"
            - "!${base-path}/fileformat/text/**"
            - "!$test"
          allow:
            - flightgate/pushdown
            - flightgate/fileformat
            - flightgate/internal/storage
            - flightgate/partitioning
          deny: *project
        fileformat-text:
          list-mode: lax
          files:
            - "${base-path}/fileformat/text/**"
            - "!$test"
          allow:
            - flightgate/pushdown
            - flightgate/fileformat
            - flightgate/internal/storage
            - flightgate/partitioning
            - flightgate/internal/engine
          deny: *project
        jdbc:
          list-mode: lax
          files:
            - "${base-path}/jdbc/**"
            - "!$test"
          allow:
            - flightgate/internal/trust
            - flightgate/pushdown
            - flightgate/jdbc
            - flightgate/partitioning
          deny: *project
        remote:
          list-mode: lax
          files:
            - "${base-path}/remote/**"
            - "!$test"
          allow:
            - flightgate/internal/trust
            - flightgate/pushdown
            - flightgate/internal/carrier
          deny: *project
        config:
          list-mode: lax
          files:
            - "${base-path}/internal/config/**"
            - "!$test"
          allow:
            - flightgate/internal/storage
            - flightgate/internal/limits
            - flightgate/pushdown
            - flightgate/internal/auth
            - flightgate/internal/trust
          deny: *project
        limits:
          list-mode: lax
          files:
            - "${base-path}/internal/limits/**"
            - "!$test"
          allow:
            - flightgate/pushdown
            - flightgate/internal/auth
          deny: *project
        kafka:
          list-mode: lax
          files:
            - "${base-path}/kafka/**"
            - "!$test"
          allow:
            - flightgate/pushdown
            - flightgate/internal/trust
          deny: *project
        leaves:
          list-mode: lax
          files:
            - "${base-path}/examples/**"
            - "${base-path}/internal/trust/**"
            - "${base-path}/internal/carrier/**"
            - "${base-path}/partitioning/**"
            - "${base-path}/internal/engine/**"
            - "${base-path}/internal/statement/**"
            - "${base-path}/internal/storage/**"
            - "${base-path}/internal/auth/**"
            - "${base-path}/internal/state/**"
            - "!$test"
          allow:
            - flightgate/pushdown
          deny: *project
        pushdown:
          list-mode: strict
          files:
            - "${base-path}/pushdown/**"
            - "!$test"
          allow:
            - $gostd
            - github.com/apache/arrow-go/v18
        duckdb:
          list-mode: lax
          files:
            - $all
            - "!${base-path}/internal/engine/**"
            - "!${base-path}/tests/**"
            - "!$test"
          deny:
            - pkg: github.com/duckdb
              desc: only internal/engine embeds DuckDB
            - pkg: C$
              desc: only internal/engine uses cgo
