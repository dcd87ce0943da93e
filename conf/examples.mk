# The examples, the demonstration and the benchmark.

# SLEPc is optional, and only two examples use it; the second can do without. It is looked for in PETSc's prefix, unless SLEPC_DIR names another.
SLEPC_DIR ?= $(PETSC_ROOT)
LEFT_OUT  := $(if $(wildcard $(SLEPC_DIR)/include/slepceps.h),,examples/modes.c)

EXAMPLES := $(patsubst examples/%.c,$(BUILD)/bin/%,$(filter-out $(LEFT_OUT),$(wildcard examples/*.c)))
PLAIN    := $(addprefix $(BUILD)/bin/,poisson hyperelasticity stokes modes)
BENCH    := $(BUILD)/bin/bench
FFLAGS   ?= -O2 -ffree-line-length-none
USE_LIBRARY := -L$(BUILD)/lib -Wl,-rpath,'$$ORIGIN/../lib' -lceedgen

$(PLAIN): $(BUILD)/bin/%: $(BUILD)/obj/examples/%.o
	$(LINK) $(SLEPC_LDLIBS) $(PETSC_LDLIBS)

SLEPC_ROOTS := $(SLEPC_DIR) $(if $(PETSC_ARCH),$(SLEPC_DIR)/$(PETSC_ARCH))
SLEPC_USERS := modes $(if $(LEFT_OUT),,cavity)
$(SLEPC_USERS:%=$(BUILD)/obj/examples/%.o) $(SLEPC_USERS:%=$(BUILD)/tidy/examples/%.passed): \
  private ALL_CPPFLAGS += -DHAVE_SLEPC $(SLEPC_ROOTS:%=-isystem %/include)
$(SLEPC_USERS:%=$(BUILD)/bin/%): private SLEPC_LDLIBS := $(foreach root,$(SLEPC_ROOTS),-L$(root)/lib -Wl,-rpath,$(root)/lib) -lslepc

$(filter-out $(PLAIN),$(EXAMPLES)): $(BUILD)/bin/%: $(BUILD)/obj/examples/%.o $(LIBRARY)
	$(LINK) $(USE_LIBRARY) $(SLEPC_LDLIBS) $(PETSC_LDLIBS)

$(BUILD)/slepc-found: FORCE
	@conf/update $@ echo $(SLEPC_USERS) $(SLEPC_DIR)
$(BUILD)/obj/examples/cavity.o: $(BUILD)/slepc-found

# libCEED is optional, and only the benchmark uses it.
CEED_DIR      ?= $(shell pkg-config --variable=prefix ceed 2>/dev/null)
CEED_ROOT     := $(abspath $(CEED_DIR))
BENCH_SOURCES := $(filter-out $(if $(CEED_ROOT),,%/libceed.c),$(wildcard examples/bench/*.c))
ifneq ($(CEED_ROOT),)
CEED_CPPFLAGS := -DBENCH_HAVE_LIBCEED -isystem $(CEED_ROOT)/include
CEED_LDLIBS   := -L$(CEED_ROOT)/lib -Wl,-rpath,$(CEED_ROOT)/lib -lceed -Wl,--allow-shlib-undefined
endif

$(BUILD)/libceed-found: FORCE
	@conf/update $@ echo $(CEED_ROOT)
$(call objects,$(BENCH_SOURCES)): $(BUILD)/libceed-found
$(call objects,$(BENCH_SOURCES)): private ALL_CPPFLAGS += $(CEED_CPPFLAGS)

$(BENCH): $(call objects,$(BENCH_SOURCES)) $(LIBRARY)
	$(LINK) $(USE_LIBRARY) $(CEED_LDLIBS) $(PETSC_LDLIBS)

$(BUILD)/bin/reaction: examples/reaction.F90 $(PETSC_FOUND)
	$(call say,FC)conf/fortran $(PETSC_ROOT) '$(PETSC_FC)' $(FFLAGS) $(PETSC_INCLUDES) -o $(abspath $@ $<) $(PETSC_LDLIBS)

examples: $(EXAMPLES) $(BENCH) $(BUILD)/bin/reaction

demo: $(BUILD)/bin/poisson $(LIBRARY)
	@$(PYTHON) examples/demo --program $< --plugin $(LIBRARY) -- $(DEMO_OPTIONS)

bench: $(BENCH)
	$(BENCH) -csv $(BUILD)/bench.csv $(BENCH_OPTIONS)

whole-runs: $(addprefix $(BUILD)/bin/,poisson hyperelasticity stokes) $(LIBRARY)
	@$(PYTHON) examples/whole-runs --build $(BUILD) $(WHOLE_RUNS_OPTIONS)

.PHONY: examples demo bench whole-runs
