.PHONY: bugs shrinks regressions suspects

# All three take BUGS="name name" to do only some, and HUNT for the flags of cmd/hunt.
# BASELINE=REVISION measures a build of that git revision side by side.
BASELINE_COMMIT = $(shell git rev-parse --verify --short '$(BASELINE)^{commit}')
BASELINE_PROGRAM := $(if $(BASELINE),bin/revisions/$(or $(BASELINE_COMMIT),$(error there is no revision $(BASELINE))))

bugs: build $(BASELINE_PROGRAM)
	go run ./cmd/hunt $(addprefix -baseline ,$(BASELINE_PROGRAM)) $(HUNT) $(BUGS)

shrinks: build
	go run ./cmd/hunt -shrinks $(HUNT) $(BUGS)

regressions:
	go run ./cmd/hunt -traces results/regressions $(HUNT) $(BUGS)

# How well replay --suspects points at the planted bugs.
suspects:
	go run ./cmd/suspects results/regressions/*.json
