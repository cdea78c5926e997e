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
      # Imports point down this list of layers; a file must pass every rule that names it.
      # Commands and tests may import any layer.
      rules:
        gateway:
          files: ["${base-path}/gateway/**", "!$test"]
          deny:
            - &config {pkg: flightgate/internal/config, desc: only the command reads the configuration}
            - &fileformat {pkg: flightgate/fileformat, desc: &source sources are known only through package pushdown}
            - &jdbc {pkg: flightgate/jdbc, desc: *source}
            - &kafka {pkg: flightgate/kafka, desc: *source}
            - &remote {pkg: flightgate/remote, desc: *source}
            - &engine {pkg: flightgate/internal/engine, desc: only queries and writes use the engine}
        app:
          files: ["${base-path}/internal/{app,session,streaming,write,query}/**", "!$test"]
          deny: [*config, *fileformat, *jdbc, *kafka, *remote, &gateway {pkg: flightgate/gateway, desc: &above it lies above this package}]
        session:
          files: ["${base-path}/internal/{session,streaming,write,query}/**", "!$test"]
          deny: [&app {pkg: flightgate/internal/app, desc: *above}]
        streaming:
          files: ["${base-path}/internal/{streaming,write,query}/**", "!$test"]
          deny: [&session {pkg: flightgate/internal/session, desc: *above}]
        write:
          files: ["${base-path}/internal/{write,query}/**", "!$test"]
          deny: [&streaming {pkg: flightgate/internal/streaming, desc: *above}]
        query:
          files: ["${base-path}/internal/query/**", "!$test"]
          deny: [&write {pkg: flightgate/internal/write, desc: *above}]
        planner:
          files: ["${base-path}/internal/query/{explain,planner,bind,logical,sqltree,plan,result}/**", "!$test"]
          deny: [{pkg: flightgate/internal/query/exec, desc: planning runs no endpoint}]
        exec:
          files: ["${base-path}/internal/query/{exec,plan,result}/**", "!$test"]
          deny:
            - {pkg: flightgate/internal/query/planner, desc: &ticket an endpoint is read from its ticket alone}
            - {pkg: flightgate/internal/query/bind, desc: *ticket}
            - {pkg: flightgate/internal/query/logical, desc: *ticket}
        beneath-queries:
          files: ["${base-path}/{catalog,fileformat,jdbc,kafka,remote}/**", "${base-path}/internal/{engine,config}/**", "!$test"]
          deny: [*gateway, *app, *session, *streaming, *write, {pkg: flightgate/internal/query, desc: *above}]
        catalog:
          files: ["${base-path}/catalog/**", "!$test"]
          deny: [*config, *engine, *fileformat, *jdbc, *kafka, *remote]
        engine:
          files: ["${base-path}/internal/engine/**", "!${base-path}/internal/engine/worker/internal/child/**", "!$test"] # which decodes Parquet too
          deny: [&catalog {pkg: flightgate/catalog, desc: *above}, *config, *fileformat, *jdbc, *kafka, *remote]
        fileformat:
          files: ["${base-path}/fileformat/**", "!$test"]
          deny: [*catalog, *config, *engine, *jdbc, *kafka, *remote]
        databases:
          files: ["${base-path}/jdbc/**", "!$test"]
          deny: [*catalog, *config, *engine, *fileformat, *kafka, *remote]
        other-sources:
          files: ["${base-path}/{kafka,remote}/**", "!$test"]
          deny: [*catalog, *config, *engine, *fileformat, *jdbc, *kafka, *remote]
        formats:
          files: ["${base-path}/fileformat/{format,parquet,text}/**", "!$test"]
          deny: [{pkg: flightgate/fileformat/tableformat, desc: a file format knows no table}]
        # The ground is every other package. Anyone may import it, and it imports only itself.
        ground:
          list-mode: lax # the longest matching prefix decides
          files:
            - $all
            - "!$test"
            - "!${base-path}/{cmd,tests,gateway,catalog,fileformat,jdbc,kafka,remote}/**"
            - "!${base-path}/internal/{app,session,streaming,write,query,engine}/**"
          allow:
            - flightgate/pushdown
            - flightgate/partitioning
            - flightgate/internal/arrays
            - flightgate/internal/auth
            - flightgate/internal/buffers
            - flightgate/internal/cache
            - flightgate/internal/carrier
            - flightgate/internal/decimals
            - flightgate/internal/inference
            - flightgate/internal/limits
            - flightgate/internal/parallel
            - flightgate/internal/room
            - flightgate/internal/sqlgen
            - flightgate/internal/state
            - flightgate/internal/statement
            - flightgate/internal/storage
            - flightgate/internal/textvalue
            - flightgate/internal/trust
          deny: [{pkg: flightgate/, desc: *above}]
        pushdown:
          list-mode: strict
          files: ["${base-path}/pushdown/**", "!$test"]
          allow: [$gostd, github.com/apache/arrow-go/v18]
        wiring:
          files: [$all, "!$test", "!${base-path}/internal/engine/**", "!${base-path}/internal/query/service.go"]
          deny: [{pkg: flightgate/internal/engine/worker, desc: use the interfaces of internal/engine}]
        workers:
          files: [$all, "!$test", "!${base-path}/internal/engine/worker/internal/child/**"]
          deny: [{pkg: flightgate/internal/engine/duck, desc: DuckDB runs only in a worker process}]
        duckdb:
          files: [$all, "!$test", "!${base-path}/tests/**", "!${base-path}/internal/engine/duck/**"]
          deny:
            - {pkg: github.com/duckdb, desc: only internal/engine/duck embeds DuckDB}
            - {pkg: C$, desc: only internal/engine/duck uses cgo}
