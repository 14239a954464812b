AC_PREREQ([2.69])
AC_INIT([tpoold], [0.3.0])
AC_CONFIG_SRCDIR([pool/tpool.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([build-aux])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar -Wall -Werror -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
AC_SUBST([ARFLAGS], [cr])
AR_FLAGS=$ARFLAGS
LT_INIT
AC_SYS_LARGEFILE

PKG_PROG_PKG_CONFIG
PKG_INSTALLDIR
AC_CHECK_TOOL([OBJCOPY], [objcopy], [objcopy])
AM_CONDITIONAL([CROSS], [test "$cross_compiling" = yes])

dnl NEEDS_GLIBC(VERSION, FUNCTION): the function is one that came with that version.
AC_DEFUN([NEEDS_GLIBC], [AC_CHECK_FUNC([$2], [],
    [AC_MSG_ERROR([glibc $1 or later is needed, and this C library has no $2])])])

AC_ARG_ENABLE([static-link], [AS_HELP_STRING([--enable-static-link],
    [make tpoold one file that needs no shared library, and loads no module])])
AS_IF([test "$enable_static_link" = yes], [
    dnl From this version on, the lookup of users and hosts needs no shared library.
    NEEDS_GLIBC([2.34], [_Fork])
    PKG_CONFIG="$PKG_CONFIG --static"
    with_systemd=no
    static_link=1
], [static_link=0])
AC_DEFINE_UNQUOTED([STATIC_LINK], [$static_link], [1 if no shared library can be loaded.])
AM_CONDITIONAL([STATIC_LINK], [test $static_link = 1])

dnl SERVER_NEEDS(PREFIX, PACKAGES): finds them, and names them in libtpoold.pc.
AC_DEFUN([SERVER_NEEDS], [
    PKG_CHECK_MODULES([$1], [$2])
    AC_SUBST([SERVER_REQUIRES], ["$SERVER_REQUIRES $2"])
])

dnl Distributions add nghttp2's limits on floods to older versions, so the number says too little.
AC_DEFUN([NEEDS_NGHTTP2], [AC_CHECK_FUNC([$2], [],
    [AC_MSG_ERROR([nghttp2 $1 or later is needed, or one with its security fixes: this has no $2])])])

AC_ARG_ENABLE([server], [AS_HELP_STRING([--disable-server],
    [build libtpool alone, which needs no other library])])
AS_IF([test "$enable_server" != no], [
    NEEDS_GLIBC([2.32], [sigabbrev_np])
    SERVER_NEEDS([SERVER],
        [libevent_core >= 2.1.12 libnghttp2 >= 1.52 libpcre2-8 >= 10.34 zlib inih nettle yajl >= 2])
    dnl YAJL's static library has a name of its own, which its pkg-config file does not give.
    test $static_link = 0 || SERVER_LIBS=$(echo "$SERVER_LIBS" | $SED 's/-lyajl/&_s/')

    plain_libs=$LIBS
    LIBS="$SERVER_LIBS $LIBS"
    NEEDS_NGHTTP2([1.57], [nghttp2_option_set_stream_reset_rate_limit])
    NEEDS_NGHTTP2([1.61], [nghttp2_option_set_max_continuations])
    AC_CHECK_FUNCS([nghttp2_option_set_glitch_rate_limit])
    LIBS=$plain_libs
], [
    with_openssl=no
    with_systemd=no
])
AM_CONDITIONAL([SERVER], [test "$enable_server" != no])

AC_ARG_WITH([openssl], [AS_HELP_STRING([--without-openssl], [leave out HTTPS])])
AS_IF([test "$with_openssl" != no], [
    SERVER_NEEDS([OPENSSL], [openssl >= 3])
    AC_DEFINE([HAVE_OPENSSL], [1], [Serve HTTPS.])
])
AM_CONDITIONAL([HAVE_OPENSSL], [test "$with_openssl" != no])

AC_ARG_WITH([systemd], [AS_HELP_STRING([--without-systemd],
    [leave out readiness notices and socket activation (default: use libsystemd if found)])])
AS_IF([test -z "$with_systemd"],
    [PKG_CHECK_EXISTS([libsystemd], [with_systemd=yes], [with_systemd=no])])
AS_IF([test "$with_systemd" != no], [
    SERVER_NEEDS([SYSTEMD], [libsystemd])
    AC_DEFINE([HAVE_LIBSYSTEMD], [1], [Talk to systemd.])
])
AM_CONDITIONAL([HAVE_LIBSYSTEMD], [test "$with_systemd" != no])

dnl Only the tests need these. Check is looked up as they link, so it may be installed later.
AC_SUBST([CHECK_LIBS], ['$(shell $(PKG_CONFIG) --libs check)'])
AC_ARG_VAR([PYTHON], [the Python that runs the end-to-end tests])
AC_PATH_PROG([PYTHON], [python3], [python3], [/usr/bin$PATH_SEPARATOR$PATH])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AM_CONDITIONAL([WERROR], [test "$enable_werror" = yes])

AC_ARG_ENABLE([hardening], [AS_HELP_STRING([--disable-hardening],
    [leave out the hardening flags, as sanitizers and unoptimised builds need])])
AM_CONDITIONAL([HARDENING], [test "$enable_hardening" != no])

dnl The committed Makefile would be overwritten by a generated file of the usual name.
AC_CONFIG_FILES([GNUmakefile])
AC_CONFIG_HEADERS([configured.h])
AC_OUTPUT
