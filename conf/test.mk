# The test programs, and the two runners.

# Each file in a layer's folder is a program.
TEST_HELPERS := $(wildcard tests/support/*.c tests/*/helpers/*.c)
TESTS        := $(patsubst %.c,$(BUILD)/%,$(filter-out tests/support/% tests/emulator/%,$(wildcard tests/*/*.c)))

$(BUILD)/obj/tests/%.o $(BUILD)/tidy/tests/%.passed: private ALL_CPPFLAGS += -Itests

# Tests call functions that the library hides, so they link its objects: from an archive, each taking what it uses.
$(BUILD)/obj/library.a: $(call objects,$(TEST_HELPERS)) $(OBJECTS) $(BUILD)/files
	$(call say,AR)rm -f $@ && $(AR) qcs $@ $(filter %.o,$^)

$(TESTS): $(BUILD)/%: $(BUILD)/obj/%.o $(BUILD)/obj/library.a
	$(LINK) $(CAPSTONE_LDLIBS) $(PETSC_LDLIBS)

-include tests/emulator/rules.mk tests/translate/fuzzer/rules.mk tests/translate/awkward/rules.mk $(patsubst %.c,$(BUILD)/obj/%.d,$(TEST_HELPERS))

programs: $(LIBRARY) $(TESTS) $(EMULATOR_LIBS) fuzzers examples tutorials

test: programs
	@$(PYTHON) tests/run --build $(BUILD) --meshes $(MESHES) --mpiexec '$(MPIEXEC)' \
	  --nvrtc "$$(conf/find-nvrtc $(abspath $(DEPS)))" $(TEST_OPTIONS) -- '$(value MATCH)'

# A build of its own, whose kernels get the same flags. PETSc and MPI keep memory to the end, so leaks are left to the
# plain tests. The programs' own code gets no checks, since its pointwise functions could then not be translated.
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

sanitize:
	@CEEDGEN_CFLAGS='-g1 $(SANITIZERS)' UBSAN_OPTIONS=print_stacktrace=1 \
	  ASAN_OPTIONS='detect_leaks=0:suppressions="$(CURDIR)/tests/sanitizer-suppressions"' \
	  $(MAKE) test BUILD=$(BUILD)/sanitize CFLAGS='-O1 -g $(SANITIZERS)' PROGRAM_CFLAGS=-fno-sanitize=all \
	  TEST_OPTIONS='--places cpu,auto --bare-malloc --limit 900 $(TEST_OPTIONS)'

corpus: $(LIBRARY) tutorials
	@CEEDGEN_CACHE_DIR=$(abspath $(BUILD))/cache $(PYTHON) tests/corpus/compare tests/corpus/cases.tsv \
	  --programs $(TUTORIAL_FOLDER) --plugin $(LIBRARY) --meshes $(MESHES) --mpiexec '$(MPIEXEC)' $(CORPUS_OPTIONS)

# Each version, each MPI and each compiler, and each pair of an MPI and a compiler. Some jobs are left out, since they
# run the newest PETSc's tutorials.
MATRIX ?= 3.24-openmpi-gcc 3.25-mpich-clang 3.26-openmpi-clang 3.26-mpich-gcc

matrix: | $(PETSC_SOURCE)/configure
	+@TEST_OPTIONS='$(TEST_OPTIONS)' conf/matrix $(abspath $(DEPS)) $(BUILD)/matrix $(MESHES) \
	  '^(?!corpus/|plugin/unused).*?(?:$(value MATCH))' $(MATRIX)

.PHONY: programs test sanitize corpus matrix
