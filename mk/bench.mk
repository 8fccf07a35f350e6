.PHONY: bench

# Needs Debian's zookeeper package, and a quiet machine.
bench:
	go test ./bench -run Table -count=1 -timeout=1h -v -table | grep -Ev '^ *(=== |--- PASS)'
	@$(MAKE) --silent bench-native
