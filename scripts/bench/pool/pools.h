// The pools under test, behind one interface. Each process measures one pool and then exits, so
// none is ever torn down.
#ifndef SCRIPTS_BENCH_POOL_POOLS_H
#define SCRIPTS_BENCH_POOL_POOLS_H

#include <functional>
#include <string>

// Adds one task. It belongs to one producer thread.
using Adder = std::function<void()>;

// Called on each producer thread before the clock starts, with the number of adds to come.
using Pool = std::function<Adder(long adds)>;

// Adds this many tasks to a new group, and waits for it.
using Group = std::function<void(long tasks)>;

// Defined by the workload: what every task runs.
void task();

[[noreturn]] void die(const std::string &why);

Pool make_pool(const std::string &name, int threads);
Group make_group(const std::string &name, int threads);

#endif
