# The test programs, and the two runners.

TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/*.c))

# Tests call functions that the library hides, so they link its objects: from an archive, each taking what it uses.
$(BUILD)/obj/library.a: $(call objects,$(wildcard tests/support/*.c)) $(OBJECTS) $(BUILD)/files
	$(call say,AR)rm -f $@ && $(AR) qcs $@ $(filter %.o,$^)

$(TESTS): $(BUILD)/%: $(BUILD)/obj/%.o $(BUILD)/obj/library.a
	$(LINK) $(PETSC_LDLIBS)

-include tests/emulator/rules.mk

programs: $(LIBRARY) $(TESTS) $(EMULATOR_LIBS) examples tutorials

test: programs
	@$(PYTHON) tests/run --build $(BUILD) --meshes $(MESHES) --mpiexec '$(MPIEXEC)' \
	  --nvrtc "$$(conf/find-nvrtc $(abspath $(DEPS)))" $(TEST_OPTIONS) -- '$(value MATCH)'

corpus: $(LIBRARY) tutorials
	@CEEDGEN_CACHE_DIR=$(abspath $(BUILD))/cache $(PYTHON) tests/corpus/compare tests/corpus/cases.tsv \
	  --programs $(BUILD)/tutorials --plugin $(LIBRARY) --meshes $(MESHES) --mpiexec '$(MPIEXEC)' $(CORPUS_OPTIONS)

.PHONY: programs test corpus
