tpoold_SOURCES += \
	server/stubs/expr/effort.h \
	server/stubs/expr/json_pattern.h \
	server/stubs/expr/jsonpath.h \
	server/stubs/expr/regex.h \
	server/stubs/expr/template.h
