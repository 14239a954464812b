#include "server/exchange/await.h"

#include "server/base/clock.h"

void await_timer(struct exchange *exchange, alarm_ring_t *on_timer, uint64_t delay_ns)
{
    exchange->awaits |= EXCHANGE_TIMER;
    alarm_open(&exchange->alarm, &exchange_service(exchange)->alarms, on_timer);
    alarm_set(&exchange->alarm, alarm_after(clock_now_ns(), delay_ns));
}

void await_nothing(struct exchange *exchange)
{
    if (exchange->awaits & EXCHANGE_TIMER)
        alarm_cancel(&exchange->alarm);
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

bool await_next(struct exchange *exchange, alarm_ring_t *on_timer)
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
    if (next->delay_ns != 0)
        await_timer(exchange, on_timer, next->delay_ns);
    return true;
}
