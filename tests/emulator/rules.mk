# The emulator: stand-ins for the CUDA driver and NVRTC, which docs/contributing/tests.md describes.

EMULATOR_LIBS := $(BUILD)/emulator/libdriver.so $(BUILD)/emulator/libnvrtc.so

EMULATOR_PRELUDE := tests/emulator/prelude.h tests/emulator/module.h
EMULATOR_HEADERS := $(wildcard tests/emulator/*.h src/jit/*.h src/sys/text.[ch]) src/backend/driver.h

# Without CFLAGS: a sanitizer cannot follow the fibers from stack to stack.
EMULATOR_LINK = $(call say,LINK)$(CC) -std=gnu11 -O2 -g -fPIC -fvisibility=hidden $(WARNINGS) $(ALL_CPPFLAGS) -shared \
  -Wl,-Bsymbolic -o $@ $(filter %.c,$^) $(PETSC_LDLIBS)

$(BUILD)/emulator/prelude.c: conf/embed $(EMULATOR_PRELUDE)
	$(call say,EMBED)conf/embed tests/emulator $(EMULATOR_PRELUDE) >$@

$(BUILD)/emulator/libdriver.so: $(addprefix tests/emulator/,driver.c memory.c threads.c) src/jit/files.c \
  src/jit/library.c $(EMULATOR_HEADERS)
	$(EMULATOR_LINK)

$(BUILD)/emulator/libnvrtc.so: $(addprefix tests/emulator/,nvrtc.c scan.c) $(BUILD)/emulator/prelude.c \
  src/jit/files.c src/jit/command.c $(EMULATOR_HEADERS)
	$(EMULATOR_LINK)
