.PHONY: wide

# Every setting from its whole range. Each seed makes a run of all six scenarios.
WIDE_SEEDS ?= 1..840
wide: build
	bin/squall run --wide --seeds $(WIDE_SEEDS) $(RUN_FLAGS)
