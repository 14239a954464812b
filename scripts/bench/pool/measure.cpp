// Takes one measurement of one pool, and prints it as a number.
#include "pools.h"

#include <semaphore.h>
#include <tpool.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <barrier>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using std::this_thread::sleep_for;

namespace
{

// A counter for each thread: a shared one would cost more than the pools being measured.
struct alignas(128) Counter {
    std::atomic<long> tasks;
};
std::array<Counter, 128> counters;
std::atomic<unsigned> counters_taken;

void (*task_body)();
long steps_per_task;
Clock::time_point task_started;
sem_t task_has_run;

double seconds_since(Clock::time_point start)
{
    return std::chrono::duration<double>(Clock::now() - start).count();
}

// Counted steps and not a deadline, which would also pass while the thread is off its CPU.
void work(long steps)
{
    for (long value = 1; steps > 0; steps--) {
        value = value * 3 % 1000003;
        asm volatile("" : "+r"(value));
    }
}

double steps_per_ns()
{
    constexpr long steps = 200000;
    double fastest = 1;
    for (int round = 0; round < 10; round++) {
        auto start = Clock::now();
        work(steps);
        fastest = std::min(fastest, seconds_since(start));
    }
    return steps / fastest / 1e9;
}

void work_and_count()
{
    thread_local Counter &counter = counters[counters_taken++ % counters.size()];
    work(steps_per_task);
    counter.tasks++;
}

void await_tasks(long expected)
{
    for (;; sleep_for(100us)) {
        long done = 0;
        for (const Counter &counter : counters)
            done += counter.tasks;
        if (done == expected)
            return;
    }
}

// From the first add to the end of the last task, after a warm-up that starts lazy threads.
double tasks_per_second(const Pool &pool, int producers, long tasks, long steps)
{
    const long each = tasks / producers;
    const long warm_up = each / 10;
    std::barrier gate(producers + 1);
    std::vector<std::jthread> threads;

    task_body = work_and_count;
    steps_per_task = steps;
    for (int i = 0; i < producers; i++) {
        threads.emplace_back([&] {
            Adder add = pool(warm_up + each);
            for (long n = 0; n < warm_up; n++)
                add();
            gate.arrive_and_wait();
            for (long n = 0; n < each; n++)
                add();
        });
    }
    await_tasks(warm_up * producers);
    auto start = Clock::now();
    gate.arrive_and_drop();
    await_tasks((warm_up + each) * producers);
    return double(each * producers) / seconds_since(start);
}

double group_tasks_per_second(const Group &group, long tasks)
{
    task_body = work_and_count;
    group(tasks / 10);
    auto start = Clock::now();
    group(tasks);
    await_tasks(tasks / 10 + tasks);
    return double(tasks) / seconds_since(start);
}

// The median, with a pause before each add that outlasts every pool's spinning.
double microseconds_to_start(const Pool &pool, long tasks)
{
    Adder add = pool(tasks);
    std::vector<double> samples;

    sem_init(&task_has_run, 0, 0);
    task_body = [] {
        task_started = Clock::now();
        sem_post(&task_has_run);
    };
    for (long n = 0; n < tasks; n++) {
        sleep_for(2ms);
        auto start = Clock::now();
        add();
        sem_wait(&task_has_run);
        samples.push_back(std::chrono::duration<double, std::micro>(task_started - start).count());
    }
    std::sort(samples.begin(), samples.end());
    return samples[samples.size() / 2];
}

double threads_left_by_trickle(int threads, long idle_ms)
{
    tpool_options_t options = TPOOL_OPTIONS_INIT;
    options.threads = threads;
    options.idle_ms = idle_ms;
    tpool_t *pool = tpool_create(&options);

    std::barrier everyone(threads);
    auto meet = [](void *arg) { static_cast<std::barrier<> *>(arg)->arrive_and_wait(); };
    auto nothing = [](void *) {};
    bool ok = pool != nullptr;
    for (int i = 0; i < threads; i++)
        ok = ok && tpool_add_work(pool, meet, &everyone) == 0;
    ok = ok && tpool_wait(pool, TPOOL_FOREVER) == 0;

    auto end = Clock::now() + 2 * idle_ms * 1ms;
    for (; ok && Clock::now() + 10ms < end; sleep_for(10ms))
        ok = tpool_add_work(pool, nothing, nullptr) == 0;

    tpool_stats_t stats;
    if (!ok || tpool_stats(pool, &stats) != 0)
        die("the pool failed");
    return double(stats.threads);
}

double measure(const std::vector<std::string> &args)
{
    auto number = [&](size_t i) { return std::stoi(args[i]); };

    if (args.size() == 1 && args[0] == "calibrate")
        return steps_per_ns();
    if (args.size() == 6 && args[0] == "rate")
        return tasks_per_second(make_pool(args[1], number(2)), number(3), number(4), number(5));
    if (args.size() == 4 && args[0] == "group")
        return group_tasks_per_second(make_group(args[1], number(2)), number(3));
    if (args.size() == 4 && args[0] == "latency")
        return microseconds_to_start(make_pool(args[1], number(2)), number(3));
    if (args.size() == 3 && args[0] == "shrink")
        return threads_left_by_trickle(number(1), number(2));
    die("usage: measure calibrate | rate POOL THREADS PRODUCERS TASKS STEPS |"
        " group POOL THREADS TASKS | latency POOL THREADS TASKS | shrink THREADS IDLE_MS");
}

} // namespace

void task()
{
    task_body();
}

void die(const std::string &why)
{
    std::fprintf(stderr, "%s\n", why.c_str());
    std::_Exit(1);
}

int main(int argc, char **argv)
{
    std::printf("%f\n", measure({argv + 1, argv + argc}));
    std::fflush(stdout);
    std::_Exit(0);
}
