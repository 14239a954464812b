tpoold_SOURCES += \
	server/stubs/criteria.c \
	server/stubs/criteria.h \
	server/stubs/folder.c \
	server/stubs/folder.h \
	server/stubs/hits.h \
	server/stubs/index.c \
	server/stubs/index.h \
	server/stubs/mapping.c \
	server/stubs/mapping.h \
	server/stubs/matcher.c \
	server/stubs/matcher.h \
	server/stubs/nearest.c \
	server/stubs/reader.c \
	server/stubs/reader.h \
	server/stubs/response.c \
	server/stubs/response.h \
	server/stubs/scenario.h \
	server/stubs/serve.c \
	server/stubs/set.h \
	server/stubs/stubs.c \
	server/stubs/stubs.h
