#include "server/process/crew.h"

#include <stdlib.h>
#include <unistd.h>

#include "server/base/clock.h"
#include "server/base/report.h"
#include "server/config/units.h"

/* A worker that serves for this long clears its seat's strikes. */
#define SETTLED_NS NS_PER_S

/* A few deaths in a row may be chance, and cost no wait. The longest wait is short, as a request
 * that crashes a module must not keep everyone else out for long. */
#define FREE_STRIKES 5
#define FIRST_BACKOFF_NS (50 * NS_PER_MS)
#define MAX_DOUBLINGS 6

struct crew *crew_new(struct generation *generation, unsigned number)
{
    unsigned size = generation->config->workers;
    struct crew *crew = calloc(1, sizeof(*crew) + size * sizeof(crew->seats[0]));
    if (crew == NULL)
        return NULL;

    crew->generation = generation;
    crew->number = number;
    crew->size = size;
    for (unsigned i = 0; i < size; i++)
        crew->seats[i].crew = crew;
    return crew;
}

static uint64_t backoff_ns(unsigned strikes)
{
    if (strikes <= FREE_STRIKES)
        return 0;
    return FIRST_BACKOFF_NS << MIN(strikes - FREE_STRIKES - 1, MAX_DOUBLINGS);
}

static void strike(struct seat *seat, const struct error *cause)
{
    struct crew *crew = seat->crew;
    char text[UNITS_TEXT_SIZE];

    if (!crew->admitted) {
        if (!crew->failed)
            crew->failure = *cause;
        crew->failed = true;
        return;
    }

    uint64_t wait_ns = backoff_ns(++seat->strikes);
    seat->due_ns = clock_now_ns() + wait_ns;
    if (wait_ns == 0)
        report(ERROR, "%s; starting another", cause->text);
    else
        report(ERROR, "%s; starting another in %s", cause->text,
               units_format_duration(wait_ns, text));
}

static void fill_seat(struct seat *seat, struct children *children)
{
    struct error error;

    seat->child = child_spawn(children, seat->crew->generation, &error);
    if (seat->child == NULL) {
        strike(seat, &error);
        return;
    }
    seat->child->seat = seat;
    seat->child->crew_number = seat->crew->number;
}

uint64_t crew_fill(struct crew *crew, struct children *children)
{
    uint64_t next_ns = CHILD_NO_DEADLINE;

    for (unsigned i = 0; i < crew->size && !crew->failed; i++) {
        struct seat *seat = &crew->seats[i];
        if (seat->child == NULL && seat->due_ns <= clock_now_ns())
            fill_seat(seat, children);
        if (seat->child == NULL)
            next_ns = MIN(next_ns, seat->due_ns);
    }
    return next_ns;
}

bool crew_is_ready(const struct crew *crew)
{
    for (unsigned i = 0; i < crew->size; i++)
        if (crew->seats[i].child == NULL || crew->seats[i].child->state != CHILD_READY)
            return false;
    return true;
}

void crew_admit(struct crew *crew)
{
    crew->admitted = true;
    for (unsigned i = 0; i < crew->size; i++)
        child_admit(crew->seats[i].child);
}

static void tell_serving(const struct crew *crew, enum message_kind kind, const char *text)
{
    for (unsigned i = 0; i < crew->size; i++) {
        const struct child *child = crew->seats[i].child;
        if (child != NULL && child->state == CHILD_SERVING)
            channel_send(child->channel, kind, text);
    }
}

void crew_close_listeners(const struct crew *crew, const struct listeners *kept)
{
    const struct listeners *own = &crew->generation->listeners;
    char text[ADDRESS_TEXT_SIZE];

    for (size_t i = 0; i < own->count; i++)
        if (listeners_find(kept, &own->items[i]) == NULL)
            tell_serving(crew, MESSAGE_CLOSE_LISTENER, address_format(&own->items[i].bound, text));
}

void crew_dismiss(struct crew *crew, enum message_kind order)
{
    for (unsigned i = 0; i < crew->size; i++)
        if (crew->seats[i].child != NULL)
            child_dismiss(crew->seats[i].child, order, crew->generation->config);
    crew->size = 0;
}

static void welcome(struct child *child)
{
    child->state = CHILD_READY;
    child->deadline_ns = CHILD_NO_DEADLINE;
    if (child->seat->crew->admitted)
        child_admit(child);
}

/* New connections wait in the master's backlog until the successor is ready. */
static void replace(struct child *child, const char *why)
{
    struct seat *seat = child->seat;

    report(WARN, "worker %d %s; replacing it", (int)child->pid, why);
    child_dismiss(child, MESSAGE_RETIRE, seat->crew->generation->config);
    seat->child = NULL;
}

void crew_hear(struct child *child)
{
    struct message message;

    while (child->channel >= 0 &&
           channel_receive(child->channel, &message, false) != MESSAGE_NONE) {
        if (message.fd >= 0)
            close(message.fd);

        if (message.kind == MESSAGE_READY && child->state == CHILD_STARTING) {
            welcome(child);
        } else if (message.kind == MESSAGE_FAILED) {
            child->cause = message.cause;
        } else if (message.kind == MESSAGE_REPLACE && child->state == CHILD_SERVING) {
            replace(child, message.cause.text);
        } else if (message.kind == MESSAGE_CLOSED) {
            close(child->channel);
            child->channel = -1;
        }
    }
}

void crew_lose(struct child *child)
{
    struct seat *seat = child->seat;

    if (child->state == CHILD_SERVING && clock_now_ns() - child->since_ns >= SETTLED_NS)
        seat->strikes = 0;
    seat->child = NULL;
    strike(seat, &child->cause);
}
