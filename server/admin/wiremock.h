/* /__admin: the part of WireMock's API that docs/stubs.md lists. */
#ifndef SERVER_ADMIN_WIREMOCK_H
#define SERVER_ADMIN_WIREMOCK_H

#include "server/admin/pages.h"
#include "server/stubs/stubs.h"

/* ---- wiremock.c: what the calls share ---- */

void wiremock_health(tpoold_request_t *request);

/* The stubs, if the request may read them, or change them. Otherwise it has been answered. */
struct stubs *wiremock_admit_reader(tpoold_request_t *request);
struct stubs *wiremock_admit_writer(tpoold_request_t *request);

/* Begins a reply of JSON, and gives its body. */
struct buffer *wiremock_begin(tpoold_request_t *request, int status);

/* Answers with an error in WireMock's form. */
void wiremock_refuse(tpoold_request_t *request, int status, const char *text);

/* True, having answered, if the reader has failed, or the effort. */
bool wiremock_refuse_for_reader(tpoold_request_t *request, const struct reader *reader);
bool wiremock_refuse_for_effort(tpoold_request_t *request, const struct effort *effort);

/* Leaves `number` alone if the query lacks it. False once the request has been answered. */
bool wiremock_read_count(tpoold_request_t *request, const char *name, uint64_t *number);

/* ---- wiremock_mappings.c ---- */

void wiremock_list_mappings(tpoold_request_t *request);
void wiremock_get_mapping(tpoold_request_t *request);
void wiremock_find_by_metadata(tpoold_request_t *request);
void wiremock_add_mapping(tpoold_request_t *request);
void wiremock_replace_mapping(tpoold_request_t *request);
void wiremock_import_mappings(tpoold_request_t *request);
void wiremock_remove_mapping(tpoold_request_t *request);
void wiremock_remove_mappings(tpoold_request_t *request);
void wiremock_remove_by_metadata(tpoold_request_t *request);
void wiremock_reset(tpoold_request_t *request);

/* ---- wiremock_scenarios.c ---- */

void wiremock_list_scenarios(tpoold_request_t *request);
void wiremock_reset_scenarios(tpoold_request_t *request);
void wiremock_set_scenario(tpoold_request_t *request);

/* Puts every scenario in its first state. */
void wiremock_restart_scenarios(tpoold_request_t *request, const struct stubs *stubs);

/* The same for those of stubs that are to be added, unless a stub in force has them too. False
 * without memory. */
bool wiremock_prepare_scenarios(tpoold_request_t *request, const struct stubs *stubs,
                                const struct span *names, size_t count);

/* ---- wiremock_journal.c ---- */

void wiremock_list_requests(tpoold_request_t *request);
void wiremock_get_request(tpoold_request_t *request);
void wiremock_list_unmatched(tpoold_request_t *request);
void wiremock_count_requests(tpoold_request_t *request);
void wiremock_find_requests(tpoold_request_t *request);
void wiremock_forget_requests(tpoold_request_t *request);

#endif
