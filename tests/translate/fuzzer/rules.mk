# The fuzzer's driver, for this machine and for AArch64. It is a library with a main(), which each file of random
# functions is linked with.

TRANSLATOR := $(wildcard src/graph/*.c src/translate/*.c)
FUZZERS    := $(BUILD)/fuzzer/host.so
FUZZ        = $(PYTHON) tests/translate/fuzzer/run $< --folder $(basename $<) $(FUZZ_OPTIONS)

$(BUILD)/fuzzer/host.so: $(call objects,tests/translate/fuzzer/driver.c $(TRANSLATOR)) $(BUILD)/files
	$(LINK) -shared -Wl,--as-needed $(CAPSTONE_LDLIBS) -ldl -lm

fuzz: $(BUILD)/fuzzer/host.so
	@$(FUZZ)

CROSS_CC       := aarch64-linux-gnu-gcc
CROSS_CAPSTONE := $(abspath $(DEPS))/capstone-$(CAPSTONE_VERSION)-aarch64
CROSS_OBJECTS  := $(patsubst %.c,$(BUILD)/aarch64/%.o,$(TRANSLATOR))
CROSS_LINK      = $(call say,LINK)$(CROSS_CC) -o $@ $(filter %.o,$^) $(CROSS_CAPSTONE)/lib/libcapstone.a -ldl -lm
QEMU           := qemu-aarch64 -L /usr/aarch64-linux-gnu
ifeq ($(words $(shell command -v $(CROSS_CC); command -v qemu-aarch64)),2)
FUZZERS += $(BUILD)/fuzzer/aarch64.so
fuzzers: $(BUILD)/fuzzer/instructions
endif

$(CROSS_CAPSTONE):
	@conf/install-capstone $@ $(CROSS_CC)

$(BUILD)/aarch64/%.o: %.c | $(CROSS_CAPSTONE)
	$(call say,CC)$(CROSS_CC) -std=gnu11 -O1 -g -fPIC -fvisibility=hidden $(WARNINGS) -D_GNU_SOURCE -Isrc -Ikernels \
	  -isystem $(CROSS_CAPSTONE)/include -MMD -MP -c -o $@ $<

$(BUILD)/fuzzer/aarch64.so: $(BUILD)/aarch64/tests/translate/fuzzer/driver.o $(CROSS_OBJECTS) $(BUILD)/files
	$(CROSS_LINK) -shared

$(BUILD)/fuzzer/instructions: $(BUILD)/aarch64/tests/translate/fuzzer/instructions.o $(CROSS_OBJECTS) $(BUILD)/files
	$(CROSS_LINK)

# SVE's vectors have 16 bytes on Grace, 32 on Graviton 3 and 64 on A64FX.
fuzz-aarch64: $(BUILD)/fuzzer/aarch64.so $(BUILD)/fuzzer/instructions awkward-aarch64 | $(PETSC_SOURCE)/configure
	@for bytes in 16 32 64; do $(QEMU) -cpu max,sve-default-vector-length=$$bytes $(word 2,$^) 5000 $$bytes || exit; done
	@$(FUZZ) --cross
	@$(FUZZ) --cross --levels O0,O2,native --tutorials $(PETSC_SOURCE) --petsc-flags='$(PETSC_CPPFLAGS)'

fuzzers: $(FUZZERS)

.PHONY: fuzzers fuzz fuzz-aarch64

-include $(wildcard $(BUILD)/*/tests/translate/fuzzer/*.d $(BUILD)/aarch64/src/*/*.d)
