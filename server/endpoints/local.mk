tpoold_SOURCES += \
	server/endpoints/about.c \
	server/endpoints/auth.c \
	server/endpoints/auth.h \
	server/endpoints/bytes.c \
	server/endpoints/cache.c \
	server/endpoints/choices.c \
	server/endpoints/choices.h \
	server/endpoints/coding.c \
	server/endpoints/cookies.c \
	server/endpoints/cookies.h \
	server/endpoints/describe.c \
	server/endpoints/describe.h \
	server/endpoints/digest.c \
	server/endpoints/echo.c \
	server/endpoints/endpoints.h \
	server/endpoints/events.c \
	server/endpoints/fault.c \
	server/endpoints/fault.h \
	server/endpoints/fields.c \
	server/endpoints/fields.h \
	server/endpoints/flow.c \
	server/endpoints/flow.h \
	server/endpoints/form.c \
	server/endpoints/form.h \
	server/endpoints/form_parts.c \
	server/endpoints/form_parts.h \
	server/endpoints/form_url.c \
	server/endpoints/form_url.h \
	server/endpoints/hash.c \
	server/endpoints/hash.h \
	server/endpoints/headers.c \
	server/endpoints/headers.h \
	server/endpoints/hints.c \
	server/endpoints/image.c \
	server/endpoints/inspect.c \
	server/endpoints/latency.c \
	server/endpoints/latency.h \
	server/endpoints/lines.c \
	server/endpoints/location.c \
	server/endpoints/location.h \
	server/endpoints/outcome.c \
	server/endpoints/outcome.h \
	server/endpoints/pages.c \
	server/endpoints/param.c \
	server/endpoints/param.h \
	server/endpoints/payload.c \
	server/endpoints/payload.h \
	server/endpoints/prefix.c \
	server/endpoints/prefix.h \
	server/endpoints/random.c \
	server/endpoints/random.h \
	server/endpoints/redirect.c \
	server/endpoints/response_headers.c \
	server/endpoints/response_headers.h \
	server/endpoints/routes.c \
	server/endpoints/routes.h \
	server/endpoints/samples.c \
	server/endpoints/script.c \
	server/endpoints/script.h \
	server/endpoints/script_content.c \
	server/endpoints/script_content.h \
	server/endpoints/script_play.c \
	server/endpoints/splice.c \
	server/endpoints/splice.h \
	server/endpoints/status.c \
	server/endpoints/status.h \
	server/endpoints/timing.c \
	server/endpoints/unpack.c \
	server/endpoints/unpack.h \
	server/endpoints/upload.c \
	server/endpoints/websocket.c \
	server/endpoints/zlib_memory.h

unit_tests += tests/unit/draws_test
tests_unit_draws_test_SOURCES = tests/unit/draws_test.c server/config/units.c \
	server/endpoints/choices.c server/endpoints/latency.c server/endpoints/outcome.c \
	server/endpoints/random.c
