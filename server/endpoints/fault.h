/* The faults under /fault, as outcomes of a script. */
#ifndef SERVER_ENDPOINTS_FAULT_H
#define SERVER_ENDPOINTS_FAULT_H

#include <tpoold.h>

/* `outcome` is SCRIPT_OUTCOME_FAULT or above. */
void fault_commit(tpoold_request_t *request, uint64_t outcome);

#endif
