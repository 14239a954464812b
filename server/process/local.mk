tpoold_SOURCES += \
	server/process/account.c \
	server/process/channel.c \
	server/process/channel.h \
	server/process/child.c \
	server/process/child.h \
	server/process/daemon.c \
	server/process/forked.c \
	server/process/generation.c \
	server/process/generation.h \
	server/process/instance.c \
	server/process/instance.h \
	server/process/launch.c \
	server/process/listeners.c \
	server/process/listeners.h \
	server/process/log_hook.c \
	server/process/logs.c \
	server/process/logs.h \
	server/process/master.c \
	server/process/ports_file.c \
	server/process/probe.c \
	server/process/process.h \
	server/process/reload_request.c \
	server/process/reload_request.h \
	server/process/signals.c \
	server/process/signals.h \
	server/process/single.c \
	server/process/single.h \
	server/process/watch.c \
	server/process/worker_process.c \
	server/process/worker_process.h \
	server/process/worker_set.c \
	server/process/worker_set.h

if HAVE_LIBSYSTEMD
tpoold_SOURCES += server/process/systemd.c
else
tpoold_SOURCES += server/process/systemd_missing.c
endif

test_modules += tests/modules/stall.so
