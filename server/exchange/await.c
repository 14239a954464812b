#include "server/exchange/await.h"

#include "server/base/clock.h"

bool await_timer(struct exchange *exchange, event_callback_fn callback, uint64_t delay_ns)
{
    struct timeval delay = clock_timeval(delay_ns);

    exchange->awaits |= EXCHANGE_TIMER;
    evtimer_assign(&exchange->timer, exchange_service(exchange)->base, callback, exchange);
    return evtimer_add(&exchange->timer, &delay) == 0;
}

void await_nothing(struct exchange *exchange)
{
    if (exchange->awaits & EXCHANGE_TIMER)
        evtimer_del(&exchange->timer);
    if (exchange->awaits & EXCHANGE_NEWS)
        subscribers_remove(&exchange->subscriber);
    exchange->awaits = EXCHANGE_NOTHING;
}

bool await_is_over(const struct exchange *exchange)
{
    const struct request_input *input = &exchange->request.input;
    const struct request_next *next = &exchange->request.next;

    if (next->topic != 0 &&
        subscribers_have_news(&exchange->wire->all->subscribers, next->topic, input->started_ns))
        return true;
    return next->reads ? body_has_news(&exchange->body, input)
                       : next->topic == 0 && next->delay_ns == 0;
}

bool await_next(struct exchange *exchange, event_callback_fn on_timer)
{
    const struct request_next *next = &exchange->request.next;

    exchange->awaits = next->reads ? EXCHANGE_INPUT : EXCHANGE_NOTHING;
    if (next->reads && !exchange->body.has_messages)
        body_fit_to_pace(&exchange->body);
    if (next->topic != 0) {
        if (!subscribers_add(&exchange->wire->all->subscribers, &exchange->subscriber, next->topic,
                             exchange->request.input.started_ns))
            return false;
        exchange->awaits |= EXCHANGE_NEWS;
    }
    return next->delay_ns == 0 || await_timer(exchange, on_timer, next->delay_ns);
}
