# `make help` lists the targets and the variables.

BUILD  ?= build
DEPS   ?= .deps
PREFIX ?= /usr/local
PYTHON ?= python3
CFLAGS ?= -O2 -g
export PYTHON

MAKEFLAGS += --no-builtin-rules
.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:

# Starts a recipe: makes the target's folder, and prints a short line in place of the command unless V=1.
say = @mkdir -p $(@D); $(if $(V),set -x,printf '  %-6s %s\n' $1 $@);

# Empty for the targets that must work without PETSc and Capstone.
BUILDING := $(filter-out help clean dist format matrix petsc-cuda,$(or $(MAKECMDGOALS),all))

include conf/petsc.mk conf/capstone.mk

WARNINGS     := -Wall -Wextra -Wno-missing-field-initializers $(if $(filter 1,$(WERROR)),-Werror)
ALL_CPPFLAGS := -D_GNU_SOURCE -Isrc -Iinclude -Ikernels $(CAPSTONE_CPPFLAGS) $(PETSC_CPPFLAGS) $(CPPFLAGS)
ALL_CFLAGS   := -std=gnu11 -fPIC -fvisibility=hidden $(WARNINGS) $(CFLAGS)
COMPILE       = $(call say,CC)$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<
LINK          = $(call say,LINK)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.o %.a,$^)
objects       = $(patsubst %.c,$(BUILD)/obj/%.o,$1)

# Before 1.0, each minor version may change the binary interface.
version  = $(shell sed -n 's/^.define CEEDGEN_VERSION_$1 //p' include/ceedgen.h)
VERSION := $(call version,MAJOR).$(call version,MINOR).$(call version,PATCH)
SONAME  := libceedgen.so.$(basename $(VERSION))

LIBRARY := $(BUILD)/lib/libceedgen.so
SOURCES := $(sort $(wildcard src/*/*.c))
OBJECTS := $(call objects,$(SOURCES)) $(BUILD)/obj/embedded.o

CONSTANTS := kernels/interface/constants.h
KERNELS   := $(filter-out $(CONSTANTS),$(sort $(shell find kernels -type f ! -name '.*')))
EMBEDDED  := $(KERNELS) include/ceedgenpointwise.h $(addprefix $(BUILD)/,petscmacros.h prefixnames.h freenames.h)

all: $(LIBRARY)

# Time stamps do not show a changed flag or a removed file; these two lists do.
$(BUILD)/flags: FORCE
	@conf/update $@ echo $(ALL_CPPFLAGS) $(ALL_CFLAGS) $(LDFLAGS)
$(BUILD)/files: FORCE
	@conf/update $@ echo $(SOURCES) $(KERNELS)

$(BUILD)/obj/%.o: %.c $(PETSC_FOUND) $(BUILD)/flags
	$(COMPILE)

# PETSc's configuration and version, for the text of pointwise functions; without strings, since many are paths.
$(BUILD)/petscmacros.h: $(PETSC_FOUND) $(BUILD)/flags
	$(call say,GEN)$(CC) $(PETSC_CPPFLAGS) -include petscconf.h -include petscversion.h -dM -E -x c /dev/null | \
	  grep '^#define PETSC_[^"]*$$' >$@ && LC_ALL=C sort -o $@ $@

$(BUILD)/prefixnames.h $(BUILD)/freenames.h: $(BUILD)/%names.h: conf/names $(CONSTANTS) $(KERNELS) $(BUILD)/files
	$(call say,GEN)conf/names $* $(CONSTANTS) $(filter-out kernels/user/prelude.h kernels/vector/% kernels/graph/%,$(KERNELS)) >$@

$(BUILD)/embedded.c: conf/embed $(EMBEDDED) $(BUILD)/files
	$(call say,EMBED)conf/embed kernels $(EMBEDDED) >$@

$(BUILD)/obj/embedded.o: $(BUILD)/embedded.c $(PETSC_FOUND) $(BUILD)/flags
	$(COMPILE)

$(LIBRARY): $(OBJECTS) $(BUILD)/files $(CAPSTONE_FOUND)
	$(LINK) -shared -Wl,-soname,$(SONAME) -Wl,--no-undefined $(CAPSTONE_LDLIBS) $(PETSC_LDLIBS)
	@ln -sf $(@F) $(@D)/$(SONAME)

# PETSc's pointwise callbacks have 18 parameters, and use two or three.
$(BUILD)/obj/examples/%.o $(BUILD)/obj/tests/%.o: private ALL_CFLAGS += -Wno-unused-parameter $(PROGRAM_CFLAGS)

# A program finds its pointwise functions in the folders above it, or else needs their whole paths.
ifeq ($(filter $(CURDIR)/%,$(abspath $(BUILD))),)
$(BUILD)/obj/examples/%.o: private ALL_CFLAGS += '-fmacro-prefix-map=examples/=$(CURDIR)/examples/'
$(BUILD)/obj/tests/%.o: private ALL_CFLAGS += '-fmacro-prefix-map=tests/=$(CURDIR)/tests/'
endif

include conf/examples.mk conf/scaling.mk conf/test.mk conf/lint.mk conf/install.mk

clean:
	rm -rf $(BUILD)

help:
	@cat conf/help.txt

FORCE:
.PHONY: all clean help FORCE

-include $(wildcard $(BUILD)/obj/*.d $(BUILD)/obj/*/*.d $(BUILD)/obj/*/*/*.d)
