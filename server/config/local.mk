config_sources = \
	server/config/address.c server/config/address.h \
	server/config/config.c server/config/config.h \
	server/config/environment.c \
	server/config/file.c \
	server/config/flags.c \
	server/config/machine.c server/config/machine.h \
	server/config/names.c \
	server/config/options.c server/config/options.h \
	server/config/print.c server/config/print.h \
	server/config/sources.c server/config/sources.h \
	server/config/units.c server/config/units.h \
	server/config/value.c server/config/value.h

tpoold_SOURCES += $(config_sources)

dist_man_MANS += server/tpoold.8
