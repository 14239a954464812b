tpoold_SOURCES += \
	server/config/address.c \
	server/config/address.h \
	server/config/change.c \
	server/config/change.h \
	server/config/completion.c \
	server/config/config.c \
	server/config/config.h \
	server/config/edits.c \
	server/config/edits.h \
	server/config/file.c \
	server/config/machine.c \
	server/config/machine.h \
	server/config/options.c \
	server/config/options.h \
	server/config/print.c \
	server/config/print.h \
	server/config/sources.c \
	server/config/sources.h \
	server/config/units.c \
	server/config/units.h \
	server/config/urls.c \
	server/config/urls.h \
	server/config/value.c \
	server/config/value.h

unit_tests += tests/unit/address_test tests/unit/machine_test tests/unit/units_test
tests_unit_address_test_SOURCES = tests/unit/address_test.c \
	server/base/error.c server/config/address.c server/config/units.c
tests_unit_machine_test_SOURCES = tests/unit/machine_test.c
tests_unit_machine_test_LDADD = $(whole_server) $(LDADD)
tests_unit_units_test_SOURCES = tests/unit/units_test.c server/config/units.c

# The program writes these, so a build for another machine has none.
if !CROSS
bashdir = $(datadir)/bash-completion/completions
zshdir = $(datadir)/zsh/site-functions
bash_DATA = completions/tpoold
zsh_DATA = completions/_tpoold
CLEANFILES += $(bash_DATA) $(zsh_DATA)
endif

completions/tpoold completions/_tpoold: tpoold
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
		./tpoold --completion $(if $(filter _%,$(@F)),zsh,bash) >$@.tmp && mv $@.tmp $@
