tpoold_SOURCES += \
	server/endpoints/shared/chosen.c \
	server/endpoints/shared/chosen.h \
	server/endpoints/shared/describe.c \
	server/endpoints/shared/describe.h \
	server/endpoints/shared/fields.c \
	server/endpoints/shared/fields.h \
	server/endpoints/shared/flow.c \
	server/endpoints/shared/flow.h \
	server/endpoints/shared/hash.c \
	server/endpoints/shared/hash.h \
	server/endpoints/shared/headers.c \
	server/endpoints/shared/headers.h \
	server/endpoints/shared/param.c \
	server/endpoints/shared/param.h \
	server/endpoints/shared/payload.c \
	server/endpoints/shared/payload.h \
	server/endpoints/shared/prefix.c \
	server/endpoints/shared/prefix.h \
	server/endpoints/shared/random.c \
	server/endpoints/shared/random.h \
	server/endpoints/shared/unpack.c \
	server/endpoints/shared/unpack.h \
	server/endpoints/shared/zlib_memory.h
