tpoold_SOURCES += \
	server/stubs/expr/date.c \
	server/stubs/expr/date.h \
	server/stubs/expr/effort.c \
	server/stubs/expr/effort.h \
	server/stubs/expr/json_pattern.c \
	server/stubs/expr/json_pattern.h \
	server/stubs/expr/jsonpath.c \
	server/stubs/expr/jsonpath.h \
	server/stubs/expr/parser.h \
	server/stubs/expr/path_template.c \
	server/stubs/expr/path_template.h \
	server/stubs/expr/received.c \
	server/stubs/expr/received.h \
	server/stubs/expr/regex.c \
	server/stubs/expr/regex.h \
	server/stubs/expr/template.h \
	server/stubs/expr/template_helpers.c \
	server/stubs/expr/template_parse.c \
	server/stubs/expr/template_private.h \
	server/stubs/expr/template_render.c \
	server/stubs/expr/template_values.c

unit_tests += tests/unit/expr_test
tests_unit_expr_test_LDADD = $(whole_server) $(LDADD)
