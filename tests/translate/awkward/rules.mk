# The driver of the awkward cases: a library with a main(), as the fuzzer's is.

AWKWARD_SOURCES := $(addprefix tests/translate/awkward/,driver.c updates.c) $(wildcard src/graph/*.c src/translate/*.c)
AWKWARD          = $(PYTHON) tests/translate/awkward/run $< --folder $(basename $<) $(AWKWARD_OPTIONS)

$(BUILD)/awkward/host.so: $(call objects,$(AWKWARD_SOURCES)) $(BUILD)/files
	$(LINK) -shared -Wl,--as-needed $(CAPSTONE_LDLIBS) -ldl -lm -pthread

$(BUILD)/awkward/aarch64.so: $(patsubst %.c,$(BUILD)/aarch64/%.o,$(AWKWARD_SOURCES)) $(BUILD)/files
	$(call say,LINK)$(CROSS_CC) -shared -o $@ $(filter %.o,$^) $(CROSS_CAPSTONE)/lib/libcapstone.a -ldl -lm -pthread

programs: $(subst /fuzzer/,/awkward/,$(FUZZERS))

awkward: $(BUILD)/awkward/host.so
	@$(AWKWARD)

awkward-aarch64: $(BUILD)/awkward/aarch64.so
	@$(AWKWARD) --cross

.PHONY: awkward awkward-aarch64

-include $(foreach folder,obj aarch64,$(wildcard $(BUILD)/$(folder)/tests/translate/awkward/*.d))
