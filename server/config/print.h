/* What --help, --check and --completion print. The caller checks the stream for errors. */
#ifndef SERVER_CONFIG_PRINT_H
#define SERVER_CONFIG_PRINT_H

#include <stdio.h>

#include "server/config/config.h"

void print_help(FILE *out);

/* Every setting and where it came from, in a form that is itself a config file. */
void print_settings(FILE *out, const struct config *config);

/* A script with which `shell` completes the options. It is "bash" or "zsh", in any letter case. */
void print_completion(FILE *out, const char *shell);

#endif
