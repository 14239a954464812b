tpoold_SOURCES += \
	server/module/module.c \
	server/module/module.h \
	server/module/module_files.c \
	server/module/module_files.h \
	server/module/module_load.c \
	server/module/module_metrics.c \
	server/module/topics.c \
	server/module/topics.h

test_modules += tests/modules/bodies.so tests/modules/service.so
test_modules += tests/modules/files.so tests/modules/forms.so tests/modules/process.so
test_modules += tests/modules/calls.so tests/modules/hooks.so tests/modules/routes.so
test_modules += tests/modules/errors.so tests/modules/guarded.so tests/modules/patterns.so
