# Layout and static checks. `make -j lint` spreads clang-tidy over the cores, and a file that passed is not read again
# until it, a header or the configuration changes.

C_FILES      := $(sort $(shell find include src kernels tests examples -name '*.[ch]'))
TIDY_SOURCES := $(filter-out kernels/% examples/bench/% $(LEFT_OUT),$(filter %.c,$(C_FILES))) $(BENCH_SOURCES)
PYTHON_FILES := $(sort $(shell grep -rlIE '^.!.*python' conf examples tests; \
                  find conf docs examples packaging tests -name '*.py'))

# Other versions lay code out differently, or have other checks.
TOOLS := clang-format==14.0.6 clang-tidy==14.0.6 ruff==0.17.8 mypy==2.5.0
$(foreach pin,$(TOOLS),$(eval PIN_$(subst ==, := ,$(pin))))
tool = $$(conf/find-tool $(abspath $(DEPS)) $1 $(PIN_$1))

lint: lint-layout lint-python lint-layers $(patsubst %.c,$(BUILD)/tidy/%.passed,$(TIDY_SOURCES))

lint-layout:
	@echo "  LINT   layout of $(words $(C_FILES)) C files"
	@tool=$(call tool,clang-format) && $$tool --dry-run --Werror $(C_FILES)

lint-python:
	@echo "  LINT   $(PYTHON_FILES)"
	@tool=$(call tool,ruff) && $$tool check --quiet $(PYTHON_FILES) && $$tool format --quiet --diff $(PYTHON_FILES)
	@tool=$(call tool,mypy) && $$tool --no-error-summary $(filter-out packaging/% tests/%,$(PYTHON_FILES))

lint-layers: $(call objects,$(SOURCES))
	@echo "  LINT   layers of src"
	@$(PYTHON) conf/check-layers $(BUILD)/obj/src

# clang-tidy does not go through MPI's compiler wrapper, so it needs to be told where that finds mpi.h.
$(BUILD)/tidy/setup.sh: $(PETSC_FOUND) conf/lint.mk
	@mkdir -p $(@D)
	@tool=$(call tool,clang-tidy) && \
	  header=$$(echo | $(CC) $(PETSC_CPPFLAGS) -include petscsys.h -M -x c - | tr ' ' '\n' | grep -m 1 '/mpi\.h$$') && \
	  echo "tool=$$tool mpi=$$(dirname $$header)" >$@

$(BUILD)/tidy/%.passed: %.c $(filter %.h,$(C_FILES)) .clang-tidy $(BUILD)/tidy/setup.sh
	$(call say,TIDY). $(BUILD)/tidy/setup.sh && \
	  { $$tool --quiet $< -- -std=gnu11 $(ALL_CPPFLAGS) $(CEED_CPPFLAGS) -isystem $$mpi >$@ 2>&1 || { cat $@; false; }; }

format:
	@tool=$(call tool,clang-format) && $$tool -i $(C_FILES)
	@tool=$(call tool,ruff) && $$tool format --quiet $(PYTHON_FILES)

.PHONY: lint lint-layout lint-python lint-layers format
