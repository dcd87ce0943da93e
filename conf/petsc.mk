# PETSc: finding or installing it, its source distribution, and its tutorials.

PETSC_VERSION := 3.26.0
PETSC_SOURCE  ?= $(DEPS)/petsc-$(PETSC_VERSION)
MESHES        := $(abspath $(PETSC_SOURCE))/share/petsc/datafiles/meshes
export PETSC_VERSION PETSC_SOURCE

# Looked for on every run that builds. Everything compiled depends on the answer.
PETSC_FOUND := $(BUILD)/petsc-found.mk
ifneq ($(BUILDING),)
include $(PETSC_FOUND)
endif
$(PETSC_FOUND): FORCE
	@conf/update $@ conf/find-petsc $(abspath $(DEPS))

CC             := $(PETSC_CC)
MPIEXEC        ?= $(PETSC_MPIEXEC)
PETSC_CPPFLAGS := $(patsubst -I%,-isystem %,$(PETSC_INCLUDES))
PETSC_LDLIBS   := -Wl,--as-needed $(PETSC_LIBS) -ldl -lm -pthread

$(PETSC_SOURCE)/configure:
	@conf/unpack-sdist petsc $(PETSC_VERSION) $(PETSC_SOURCE)

petsc-cuda: | $(PETSC_SOURCE)/configure
	@conf/build-petsc $(PETSC_SOURCE) $(abspath $(DEPS))/petsc-cuda cuda $(PETSC_CONFIGURE)
	@echo "Use it with: make PETSC_DIR=$(abspath $(DEPS))/petsc-cuda"

# snes/tutorials/ex13.c becomes snes_ex13, and snes/tests/ex13.c becomes snes_tests_ex13.
CORPUS_SOURCES := $(sort $(filter %.c,$(shell cut -f 2 tests/corpus/cases.tsv)))
TUTORIALS      ?= $(CORPUS_SOURCES)

# With other flags they get a folder of their own, such as tutorials-O3-march-native.
TUTORIAL_FOLDER := $(BUILD)/tutorials$(shell printf %s '$(TUTORIAL_CFLAGS)' | tr -d ' ' | tr -c 'A-Za-z0-9' -)
tutorial         = $(TUTORIAL_FOLDER)/$(subst /,_,$(subst /tutorials/,/,$(basename $1)))

# Sanitizers are only linked, for the library's sake: see `sanitize`.
define tutorial_rule
$(call tutorial,$1): $(PETSC_FOUND) | $(PETSC_SOURCE)/configure
	$$(call say,CC)$$(CC) $$(or $$(TUTORIAL_CFLAGS),-O1) -w $$(PETSC_CPPFLAGS) -c -o $$@.o $(PETSC_SOURCE)/src/$1
	@$$(CC) $$(TUTORIAL_CFLAGS) $$(filter -fsanitize=%,$$(CFLAGS)) -o $$@ $$@.o $$(PETSC_LDLIBS) && rm $$@.o
endef
$(foreach source,$(sort $(TUTORIALS)),$(eval $(call tutorial_rule,$(source))))

tutorials: $(foreach source,$(TUTORIALS),$(call tutorial,$(source)))

.PHONY: petsc-cuda tutorials
