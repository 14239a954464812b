tpoold_SOURCES += \
	server/worker/drain.c \
	server/worker/loop.c \
	server/worker/loop.h \
	server/worker/state.h \
	server/worker/tables.c \
	server/worker/tables.h \
	server/worker/upkeep.c
