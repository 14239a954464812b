tpoold_SOURCES += \
	server/json/json.c \
	server/json/json.h \
	server/json/json_check.c \
	server/json/json_check.h \
	server/json/json_number.c \
	server/json/json_string.c \
	server/json/json_string.h \
	server/json/json_tree.c \
	server/json/json_tree.h \
	server/json/json_write.c

unit_tests += tests/unit/json_tree_test
tests_unit_json_tree_test_LDADD = $(whole_server) $(LDADD)
