# Installing, and the source archive.

DIST    := ceedgen-$(VERSION)
INSTALL  = $(DESTDIR)$(abspath $(PREFIX))

# Installed with their folders, so that the links between them hold.
MANUAL := README.md CHANGELOG.md LICENSE $(wildcard docs/*.md docs/*/*.md docs/images/*.svg docs/images/*.png)

# The library works with one minor version of PETSc, such as 3.26.
PETSC_SERIES = $(shell echo PETSC_VERSION_MAJOR.PETSC_VERSION_MINOR | \
                 $(CC) $(PETSC_CPPFLAGS) -include petscversion.h -E -P -x c - | tail -n 1 | tr -d ' ')

$(BUILD)/ceedgen.pc: conf/ceedgen.pc.in FORCE
	@conf/update $@ sed 's|@PREFIX@|$(abspath $(PREFIX))|; s|@VERSION@|$(VERSION)|; s|@PETSC@|$(PETSC_SERIES)|g' $<

# A Capstone that is linked in brings its licences.
install: $(LIBRARY) $(BUILD)/ceedgen.pc
	$(if $(word 2,$(PREFIX)),$(error PREFIX must not have a space, since options and pkg-config split there))
	install -D -m 755 $(LIBRARY) '$(INSTALL)/lib/libceedgen.so.$(VERSION)'
	ln -sf libceedgen.so.$(VERSION) '$(INSTALL)/lib/$(SONAME)'
	ln -sf $(SONAME) '$(INSTALL)/lib/libceedgen.so'
	install -D -m 644 -t '$(INSTALL)/lib/pkgconfig' $(BUILD)/ceedgen.pc
	install -D -m 644 -t '$(INSTALL)/include' $(wildcard include/*.h)
	for file in $(MANUAL); do install -D -m 644 $$file '$(INSTALL)/share/doc/ceedgen'/$$file || exit; done
	$(if $(CAPSTONE_NOTICES),install -D -m 644 -t '$(INSTALL)/share/doc/ceedgen/capstone' $(CAPSTONE_NOTICES))

dist:
	@test -e .git || { echo "make dist packs the last commit, and this is no git checkout." >&2; false; }
	@git diff --quiet HEAD || echo "Uncommitted changes are left out."
	@mkdir -p $(BUILD)
	git archive --prefix=$(DIST)/ --output=$(BUILD)/$(DIST).tar.gz HEAD

.PHONY: install dist
