#include <arpa/inet.h>

#include "server/base/macros.h"
#include "server/wire/udp/guard.h"
#include "tests/unit/suite.h"

#define CLIENT_PORT 40000

static const char *const hosts[] = {"192.0.2.1", "192.0.2.255", "2001:db8::1", "::ffff:192.0.2.1"};
static const char *const not_hosts[] = {
    "0.0.0.0", "255.255.255.255", "224.0.0.1",        "239.255.255.250",        "::",
    "ff02::1", "::ffff:0.0.0.0",  "::ffff:224.0.0.1", "::ffff:255.255.255.255",
};

static struct udp_guard guard;

static union peer_address address(const char *host, uint16_t port)
{
    union peer_address v4 = {.v4 = {.sin_family = AF_INET, .sin_port = htons(port)}};
    union peer_address v6 = {.v6 = {.sin6_family = AF_INET6, .sin6_port = htons(port)}};

    if (inet_pton(AF_INET, host, &v4.v4.sin_addr) == 1)
        return v4;
    ck_assert_int_eq(inet_pton(AF_INET6, host, &v6.v6.sin6_addr), 1);
    return v6;
}

static bool allows(const char *sender, uint16_t port, const char *asked)
{
    struct datagram datagram = {.sender = address(sender, port), .asked = address(asked, 0)};
    return udp_guard_allows(&guard, &datagram);
}

START_TEST(every_port_is_answered_but_low_ones_the_default_and_our_own)
{
    struct datagram datagram = {.sender = address(hosts[_i], 0), .asked = address(hosts[_i], 0)};

    udp_guard_add_port(&guard, 9001);
    udp_guard_add_port(&guard, UINT16_MAX);
    for (unsigned port = 0; port <= UINT16_MAX; port++) {
        datagram.sender.v4.sin_port = htons((uint16_t)port); /* IPv6's is in the same place */
        bool is_echo = port < 1024 || port == 7007 || port == 9001 || port == UINT16_MAX;
        if (udp_guard_allows(&guard, &datagram) == is_echo)
            ck_abort_msg("port %u", port);
    }
}
END_TEST

START_TEST(both_ends_must_be_one_host)
{
    ck_assert(allows(hosts[0], CLIENT_PORT, hosts[0]));
    ck_assert(!allows(not_hosts[_i], CLIENT_PORT, hosts[0]));
    ck_assert(!allows(hosts[0], CLIENT_PORT, not_hosts[_i]));
}
END_TEST

START_TEST(a_subnet_broadcast_or_an_unknown_destination_is_not_answered)
{
    struct datagram datagram = {.sender = address(hosts[0], CLIENT_PORT)};

    ck_assert(!udp_guard_allows(&guard, &datagram));
    datagram.asked = address("192.0.2.255", 0);
    datagram.is_broadcast = true;
    ck_assert(!udp_guard_allows(&guard, &datagram));
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests;
    Suite *suite = suite_with_case("udp guard", &tests);

    tcase_add_loop_test(tests, every_port_is_answered_but_low_ones_the_default_and_our_own, 0,
                        ARRAY_SIZE(hosts));
    tcase_add_loop_test(tests, both_ends_must_be_one_host, 0, ARRAY_SIZE(not_hosts));
    tcase_add_test(tests, a_subnet_broadcast_or_an_unknown_destination_is_not_answered);
    return suite;
}
