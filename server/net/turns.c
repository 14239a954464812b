#include "server/net/turns.h"

#include "server/work/dispatch.h"

void turns_init(struct turns *turns, const struct dispatcher *dispatcher)
{
    *turns = (struct turns){.dispatcher = dispatcher};
    TAILQ_INIT(&turns->ready);
    TAILQ_INIT(&turns->due);
    TAILQ_INIT(&turns->paused);
}

void turns_cancel(struct turn *turn)
{
    if (turn->list != NULL) {
        TAILQ_REMOVE(turn->list, turn, link);
        turn->list = NULL;
    }
}

static void move_to(struct turn_list *list, struct turn *turn)
{
    turns_cancel(turn);
    TAILQ_INSERT_TAIL(list, turn, link);
    turn->list = list;
}

void turns_defer(struct turns *turns, struct turn *turn)
{
    if (turn->list == NULL)
        move_to(&turns->ready, turn);
}

bool turns_admit(struct turns *turns, struct turn *turn)
{
    if (turn == turns->resumed ||
        (TAILQ_EMPTY(&turns->paused) && !dispatch_is_blocked(turns->dispatcher)))
        return true;
    if (!turns_is_paused(turns, turn))
        move_to(&turns->paused, turn);
    return false;
}

static bool can_resume(const struct turns *turns)
{
    return !TAILQ_EMPTY(&turns->paused) && !dispatch_is_blocked(turns->dispatcher);
}

bool turns_any_due(const struct turns *turns)
{
    return !TAILQ_EMPTY(&turns->ready) || can_resume(turns);
}

static void run(struct turn *turn)
{
    turns_cancel(turn);
    turn->run(turn);
}

void turns_run(struct turns *turns)
{
    while (can_resume(turns)) {
        turns->resumed = TAILQ_FIRST(&turns->paused);
        run(turns->resumed);
    }
    turns->resumed = NULL;

    /* Set aside first, so that a turn that defers itself again waits for the next pass. */
    while (!TAILQ_EMPTY(&turns->ready))
        move_to(&turns->due, TAILQ_FIRST(&turns->ready));
    while (!TAILQ_EMPTY(&turns->due))
        run(TAILQ_FIRST(&turns->due));
}
