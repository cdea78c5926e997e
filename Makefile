# Tools are installed on first use into .cache, which can be deleted at any time.
CACHE    := .cache
VENV     := $(CACHE)/venv
PYTHON   := $(VENV)/bin/python
LINTER   := $(CACHE)/bin/golangci-lint
LICENSES := $(CACHE)/go-licenses/v2.0.1/go-licenses
VERSION  ?= $(shell scripts/dist-version)
DIST     := dist
UNCACHED := $(if $(CI),-count=1)

# The packages with concurrent tests run under the race detector, and only so.
# Those that link SQLite are left out, as it is slow to compile again.
RACED := ./cmd/flightgate/internal/daemon ./fileformat/internal/refresh ./gateway ./gateway/flight ./kafka \
	$(addprefix ./internal/,auth cache engine/worker parallel query query/exec query/lease room state) \
	$(addprefix ./tests/,load/inprocess protocol writes)
# These fail a commit at each of its steps in turn, and take minutes under the detector.
STEPPED := AtEveryStep

# A shared cache names files of other checkouts, and fails the lint once they are gone.
export GOLANGCI_LINT_CACHE := $(CURDIR)/$(CACHE)/lint
# So does cgo's cached output under -trimpath, unless a flag with no effect tells them apart.
OWN_CGO = -gcflags=flightgate/internal/engine/duck=-D=$(firstword $(shell pwd | cksum))

.PHONY: build release licenses dist demo quick test race pytest lint soak fuzz bench tools venv jdbc linter services browser

build:
	go build -ldflags "-X main.version=$(VERSION)" -o bin/flightgate ./cmd/flightgate

# The binary of every package and of the Docker image, without symbols.
release:
	go build -ldflags "-s -w -X main.version=$(VERSION)" -o "$(DIST)/flightgate" ./cmd/flightgate

# The notices that must travel with that binary.
licenses: $(LICENSES)
	scripts/dist-licenses "$(DIST)/licenses" $(LICENSES)

$(LICENSES):
	GOBIN="$(abspath $(@D))" go install github.com/google/go-licenses/v2@$(notdir $(@D))

dist: release licenses
	scripts/dist "$(DIST)" $(firstword $(wildcard $(PYTHON)) python3)

demo: build
	bin/flightgate demo $(ARGS)

# The loop to run while editing: unit tests, then the Python clients and the manual.
quick: build venv
	go test -short -timeout 5m $$(go list ./... | grep -v '^flightgate/tests/')
	$(PYTHON) -m pytest tests/clients tests/manual -m "not jdbc"

# Suites that run the real program share one, since each would take seconds to link its own.
test soak: export FLIGHTGATE_BINARY ?= $(CURDIR)/bin/flightgate

test: build venv jdbc services browser
	go test -vet=off $(UNCACHED) -timeout 25m $(filter-out $(RACED:./%=flightgate/%),$(shell go list ./...))
	go test -vet=off $(UNCACHED) -run $(STEPPED) ./tests/writes
	go test -C tests/arrow15 -vet=off -count=1 ./...
	$(MAKE) -j2 race pytest

# These mostly leave a core idle, which compiling for the race detector fills.
pytest:
	$(PYTHON) -m pytest

race: services
	scripts/test-race $(UNCACHED) -timeout 25m -skip $(STEPPED) $(RACED)

lint: venv linter
	scripts/check-gofmt
	GOFLAGS="$$(go env GOFLAGS) $(OWN_CGO)" $(LINTER) run
	cd tests/arrow15 && $(abspath $(LINTER)) run
	$(PYTHON) -m ruff check
	$(PYTHON) -m ruff format --check
	$(PYTHON) -m mypy

# Random queries on every source: see docs/testing.md.
soak: build venv services
	FLIGHTGATE_QUERIES=$(or $(QUERIES),$(if $(FOR),,10000)) FLIGHTGATE_FOR=$(FOR) FLIGHTGATE_SOURCE=$(SOURCE) \
	FLIGHTGATE_SEED=$(or $(SEED),$(shell date +%s)) FLIGHTGATE_SHAPE=$(SHAPE) FLIGHTGATE_LOG=$(abspath $(LOG)) \
		go test -count=1 -timeout 0 -p 1 -v -run '^TestSoak$$' $(addprefix ./tests/,conformance databases federation kafka)
ifeq ($(QUERIES)$(FOR)$(SOURCE),)
	FLIGHTGATE_SOAK=1 go test -count=1 -timeout 4h ./tests/conformance/... ./tests/databases/... ./tests/streams/...
	FLIGHTGATE_SOAK=1 $(PYTHON) -m pytest tests/changes
	$(MAKE) fuzz
endif

fuzz:
	scripts/fuzz $(or $(FUZZ_TIME),30s)

bench: build jdbc services
	scripts/install-venv $(CACHE)/bench-venv tests/bench/requirements.txt
	$(CACHE)/bench-venv/bin/python -m tests.bench --binary bin/flightgate --data $(CACHE)/bench \
		$(if $(ONLY),--only '$(ONLY)') $(if $(WITHOUT),--without '$(WITHOUT)') $(if $(LOAD_SECONDS),--load-seconds $(LOAD_SECONDS)) \
		$(if $(BASELINE),--baseline '$(BASELINE)') $(if $(CONTESTANTS),--contestants '$(CONTESTANTS)')

tools: venv jdbc linter services browser

venv:
	@scripts/install-venv $(VENV) tests/requirements.txt

jdbc:
	@scripts/install-jdbc $(CACHE)/jdbc 18.3.0 15.0.2

linter:
	@scripts/install-linter $(CACHE) 2.12.2

services:
	@scripts/install-databases $(CACHE)/services
	@scripts/install-s3 $(CACHE)/services
	@scripts/install-kafka $(CACHE)/services 4.4.0

browser:
	@scripts/install-browser $(CACHE)/services
