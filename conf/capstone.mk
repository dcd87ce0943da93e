# Capstone, which decodes machine code: finding or installing it.

CAPSTONE_VERSION := 5.0.9
export CAPSTONE_VERSION

CAPSTONE_FOUND := $(BUILD)/capstone-found.mk
ifneq ($(BUILDING),)
include $(CAPSTONE_FOUND)
endif
$(CAPSTONE_FOUND): FORCE
	@conf/update $@ conf/find-capstone $(abspath $(DEPS))
