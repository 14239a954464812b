public_HEADERS += server/include/tpoold.h server/include/tpoold_test.h
pkgconfig_DATA += server/include/tpoold.pc
EXTRA_DIST += server/include/tpoold.pc.in
dist_man_MANS += server/include/tpoold.3
