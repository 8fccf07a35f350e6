.PHONY: bench bench-commands

RELEASED := 8dd775b
SLOWEST_RELEASED := epoch-before-history diff-on-unsaved-snap recipe-trusts-old-node sync-without-quorum \
	reset-skips-entry trim-outruns-cursor ledger-end-disputed delayed-message-forgotten old-unload-releases-lock \
	permits-stranded

# Needs Debian's zookeeper package, the git history, and a quiet machine.
bench: bin/revisions/$(RELEASED)
	go test ./bench -run Table -count=1 -timeout=1h -v -table -baseline $(CURDIR)/$< | grep -Ev '^ *(=== |--- PASS)'
	@$(MAKE) --silent bench-native
	@$(MAKE) --silent bench-etcd bench-txn
	@$(MAKE) --silent bugs BASELINE=$(RELEASED) BUGS='$(SLOWEST_RELEASED)' HUNT='-cpu 60s -hits 6'

bench-commands:
	go test ./cmd/squall -run '^$$' -bench . -benchtime 1x -timeout=1h
	go test ./checker/models -run '^$$' -bench Command -benchtime 1x -cpu 1 -timeout=1h

# The command as it was at a commit.
bin/revisions/%:
	set -e; source=$$(mktemp -d); trap 'rm -rf "$$source"' EXIT; \
		git archive $* | tar -x -C "$$source"; \
		go build -C "$$source" -o $(CURDIR)/$@ ./cmd/squall
