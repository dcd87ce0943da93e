# The fuzzer's driver, for this machine and for AArch64. It is a library with a main(), which each file of random
# functions is linked with.

FUZZER_SOURCES := tests/translate/fuzzer/driver.c $(wildcard src/graph/*.c src/translate/*.c)
FUZZERS        := $(BUILD)/fuzzer/host.so
FUZZ            = $(PYTHON) tests/translate/fuzzer/run $< --folder $(basename $<) $(FUZZ_OPTIONS)

$(BUILD)/fuzzer/host.so: $(call objects,$(FUZZER_SOURCES)) $(BUILD)/files
	$(LINK) -shared -Wl,--as-needed $(CAPSTONE_LDLIBS) -ldl -lm

fuzz: $(BUILD)/fuzzer/host.so
	@$(FUZZ)

CROSS_CC       := aarch64-linux-gnu-gcc
CROSS_CAPSTONE := $(abspath $(DEPS))/capstone-$(CAPSTONE_VERSION)-aarch64
ifeq ($(words $(shell command -v $(CROSS_CC); command -v qemu-aarch64)),2)
FUZZERS += $(BUILD)/fuzzer/aarch64.so
endif

$(CROSS_CAPSTONE):
	@conf/install-capstone $@ $(CROSS_CC)

$(BUILD)/aarch64/%.o: %.c | $(CROSS_CAPSTONE)
	$(call say,CC)$(CROSS_CC) -std=gnu11 -O1 -g -fPIC -fvisibility=hidden $(WARNINGS) -D_GNU_SOURCE -Isrc -Ikernels \
	  -isystem $(CROSS_CAPSTONE)/include -MMD -MP -c -o $@ $<

$(BUILD)/fuzzer/aarch64.so: $(patsubst %.c,$(BUILD)/aarch64/%.o,$(FUZZER_SOURCES)) $(BUILD)/files
	$(call say,LINK)$(CROSS_CC) -shared -o $@ $(filter %.o,$^) $(CROSS_CAPSTONE)/lib/libcapstone.a -ldl -lm

fuzz-aarch64: $(BUILD)/fuzzer/aarch64.so
	@$(FUZZ) --cross

.PHONY: fuzz fuzz-aarch64

-include $(foreach folder,obj aarch64,$(patsubst %.c,$(BUILD)/$(folder)/%.d,$(FUZZER_SOURCES)))
