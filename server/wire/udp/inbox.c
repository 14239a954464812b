#include "server/wire/udp/inbox.h"

#include <stdlib.h>

#include "server/base/macros.h"
#include "server/wire/udp/datagram.h"

/* An inbox takes at most this part of the free budget, so it is small enough to be kept as a spare,
 * and its batch always fits. */
#define ROOM_DIVISOR 32

static size_t size_for(size_t slots)
{
    return sizeof(struct udp_inbox) + slots * DATAGRAM_MAX_BYTES;
}

struct udp_inbox *udp_inbox_take(struct spares *spares, struct budget *budget)
{
    struct spare *spare = spares_take(spares);
    if (spare != NULL)
        return CONTAINER_OF(spare, struct udp_inbox, spare);

    size_t slots = MIN(budget_room(budget) / ROOM_DIVISOR / DATAGRAM_MAX_BYTES, DATAGRAMS_MAX);
    if (slots == 0 || !budget_take(budget, 0, size_for(slots)))
        return NULL;

    struct udp_inbox *inbox = malloc(size_for(slots));
    if (inbox == NULL) {
        budget_give(budget, size_for(slots));
        return NULL;
    }
    *inbox = (struct udp_inbox){.budget = budget, .slots = slots};
    return inbox;
}

void udp_inbox_destroy(struct spare *spare)
{
    struct udp_inbox *inbox = CONTAINER_OF(spare, struct udp_inbox, spare);

    budget_give(inbox->budget, size_for(inbox->slots));
    free(inbox);
}
