# Separate every WAV file of a folder, skipping those that are up to date:
#   make -f examples/Makefile -j 4 IN=recordings OUT=separated
# Make cannot handle names with spaces; separate-folder.sh can.
IN ?= recordings
OUT ?= separated
OPTIONS ?=

# As in the shell, * leaves out hidden files, such as the ._NAME.wav that macOS puts on cards.
RECORDINGS := $(wildcard $(IN)/*.[wW][aA][vV])
TRACKS := $(basename $(notdir $(RECORDINGS)))
ifneq ($(words $(TRACKS)),$(words $(sort $(TRACKS))))
$(error two recordings in $(IN) have one name, or names hold spaces)
endif

all: $(TRACKS:%=$(OUT)/%/preset.yaml)

# bss writes preset.yaml last, so it exists only once all stems are whole.
define rule
$$(OUT)/%/preset.yaml: $$(IN)/%$(extension)
	bss separate --jobs 1 --output '$$(OUT)' $$(OPTIONS) -- '$$(subst ','\'',$$<)'
endef
$(foreach extension,$(sort $(suffix $(RECORDINGS))),$(eval $(rule)))

.PHONY: all
