# CONTRIBUTING.md describes each target.

CACHE    := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/idmint
MYSQLD   := $(CACHE)/mysql/bin/mysqld
VERSION  ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
DIST     ?= dist
TARGETS  ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
SOAK     ?= 20m
FUZZTIME ?= 1m

UNITS    = $(shell go list ./... | grep -v /integration/)
ON_MYSQL = ./backends/... ./coupon/... ./integration/...
UNDER_RACE = ./integration/clients ./integration/coupons ./integration/snowflakes
# Go cannot see that a test depends on the built binary or on a server, so no result is cached.
TEST     = go test -count=1 -timeout 20m

.PHONY: build tools test test-units test-integration test-race test-mysql lint soak bench fuzz dist
.NOTPARALLEL:

build:
	go build -o idmint .

tools:
	@scripts/install-packages

test: test-units test-integration test-race test-mysql

test-units: tools
	$(TEST) -race $(UNITS)

test-integration: tools
	$(TEST) ./integration/...
	$(TEST) -tags bench ./integration/bench -skip 'TestBench|TestWide|TestCouponLoad|TestManyKeys'

# A race ends the node, which fails the test that was using it.
test-race: tools
	go build -race -o $(CACHE)/idmint-race .
	GORACE=halt_on_error=1 IDMINT_TEST_BINARY=$(CACHE)/idmint-race $(TEST) $(UNDER_RACE)

test-mysql: tools
	@scripts/install-conda $(CACHE)/mysql mysql-server mysql-client
	@if [ -x $(MYSQLD) ]; then set -x; IDMINT_TEST_MYSQLD=$(MYSQLD) $(TEST) $(ON_MYSQL); \
	else echo "The suites ran on MariaDB only."; fi

lint:
	go tool -modfile=.ci/lint.mod golangci-lint run --allow-serial-runners ./...

soak: tools
	go test ./integration/faults -run TestSoak -v -count=1 -timeout 0 -soak $(SOAK) $(ARGS)

bench: tools
	@scripts/install-conda $(CACHE)/redis redis-server
	@scripts/install-conda $(CACHE)/valkey valkey-server
	@scripts/install-conda $(CACHE)/mysql mysql-server mysql-client
	go test -tags bench ./integration/bench -run TestBench -v -count=1 -timeout 0 $(ARGS)

fuzz:
	@scripts/fuzz $(FUZZTIME)

dist:
	@scripts/dist $(DIST) $(VERSION) $(TARGETS)
