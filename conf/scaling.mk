# Weak and strong scaling of the product and the solve.

SCALING  := $(BUILD)/bin/scaling
LAUNCHER ?= $(MPIEXEC) -n {ranks}
RANKS    ?= 1,2

$(SCALING): $(call objects,$(wildcard examples/scaling/*.c)) $(LIBRARY)
	$(LINK) $(USE_LIBRARY) $(PETSC_LDLIBS)

examples: $(SCALING)

scaling: $(SCALING)
	@$(PYTHON) examples/scaling/run --program $< --csv $(BUILD)/scaling.csv --launcher '$(LAUNCHER)' --ranks $(RANKS) \
	  $(SCALING_OPTIONS)
	@$(PYTHON) examples/scaling/plot $(BUILD)/scaling.csv

.PHONY: scaling
