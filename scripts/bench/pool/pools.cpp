#include "pools.h"

#include <apr_general.h>
#include <apr_thread_pool.h>
#include <glib.h>
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>
#include <tpool.h>
#include <uv.h>

#include <climits>
#include <condition_variable>
#include <list>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

namespace
{

void check(bool ok, const char *call)
{
    if (!ok)
        die(std::string(call) + " failed");
}

Pool shared_by_producers(const Adder &add)
{
    return [add](long) { return add; };
}

Pool libtpool(int threads, int queue)
{
    tpool_t *pool = tpool_init(threads, queue, TPOOL_BLOCK);
    check(pool != nullptr, "tpool_init");
    auto run = [](void *) { task(); };
    return shared_by_producers([=] { check(tpool_add_work(pool, run, nullptr) == 0, "add"); });
}

Pool glib(int threads)
{
    auto run = [](void *, void *) { task(); };
    GThreadPool *pool = g_thread_pool_new(run, nullptr, threads, TRUE, nullptr);
    check(pool != nullptr, "g_thread_pool_new");
    return shared_by_producers([=] { check(g_thread_pool_push(pool, pool, nullptr), "push"); });
}

// A loop takes work from one thread only, so each producer has its own. In libuv's favour, its
// requests are allocated before the clock starts, and its completions are never collected.
Pool libuv(int threads)
{
    setenv("UV_THREADPOOL_SIZE", std::to_string(threads).c_str(), 1);
    return [](long adds) -> Adder {
        auto *loop = new uv_loop_t;
        check(uv_loop_init(loop) == 0, "uv_loop_init");
        uv_work_t *next = (new std::vector<uv_work_t>(adds))->data();
        auto run = [](uv_work_t *) { task(); };
        return [=]() mutable { check(uv_queue_work(loop, next++, run, nullptr) == 0, "queue"); };
    };
}

Pool apr(int threads)
{
    apr_pool_t *memory = nullptr;
    apr_thread_pool_t *pool = nullptr;
    check(apr_initialize() == APR_SUCCESS && apr_pool_create(&memory, nullptr) == APR_SUCCESS &&
              apr_thread_pool_create(&pool, threads, threads, memory) == APR_SUCCESS,
          "apr_thread_pool_create");
    auto run = [](apr_thread_t *, void *) -> void * {
        task();
        return nullptr;
    };
    return shared_by_producers(
        [=] { check(apr_thread_pool_push(pool, run, nullptr, 0, nullptr) == 0, "push"); });
}

// Left alone, oneTBB starts no more threads than there are CPUs.
Pool onetbb(int threads)
{
    new tbb::global_control(tbb::global_control::max_allowed_parallelism, threads + 1);
    // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): a pool lasts as long as the process
    auto *arena = new tbb::task_arena(threads, 0);
    return shared_by_producers([=] { arena->enqueue([] { task(); }); });
}

class MutexAndList
{
  public:
    void add()
    {
        {
            std::lock_guard guard(lock);
            tasks.push_back(task);
        }
        not_empty.notify_one();
    }

    void serve()
    {
        for (;;) {
            std::unique_lock guard(lock);
            not_empty.wait(guard, [this] { return !tasks.empty(); });
            auto run = tasks.front();
            tasks.pop_front();
            guard.unlock();
            run();
        }
    }

  private:
    std::mutex lock;
    std::condition_variable not_empty;
    std::list<void (*)()> tasks;
};

Pool mutex_and_list(int threads)
{
    auto *pool = new MutexAndList;
    for (int i = 0; i < threads; i++)
        std::thread([=] { pool->serve(); }).detach();
    return shared_by_producers([=] { pool->add(); });
}

Pool thread_per_task(int)
{
    return shared_by_producers([] { std::thread(task).detach(); });
}

Group libtpool_group(int threads, int queue)
{
    tpool_t *pool = tpool_init(threads, queue, TPOOL_BLOCK);
    check(pool != nullptr, "tpool_init");
    return [=](long tasks) {
        auto run = [](void *) { task(); };
        tpool_group_t *group = tpool_group_new(pool);
        for (long n = 0; n < tasks; n++)
            check(tpool_group_add(group, run, nullptr) == 0, "add");
        check(tpool_group_wait(group, TPOOL_FOREVER) == 0, "wait");
        tpool_group_free(group);
    };
}

// As oneTBB is usually used: in the default arena, with the caller as one of the threads.
Group onetbb_group(int threads)
{
    static tbb::global_control limit(tbb::global_control::max_allowed_parallelism, threads);
    return [](long tasks) {
        tbb::task_group group;
        for (long n = 0; n < tasks; n++)
            group.run([] { task(); });
        group.wait();
    };
}

} // namespace

Group make_group(const std::string &name, int threads)
{
    if (name == "oneTBB")
        return onetbb_group(threads);
    if (name != "libtpool" && name != "queue 1024")
        die(name + " has no groups");
    return libtpool_group(threads, name == "libtpool" ? INT_MAX : 1024);
}

Pool make_pool(const std::string &name, int threads)
{
    // No peer has a bound, so libtpool runs both with none in reach and with a usual one.
    const std::map<std::string, std::function<Pool(int)>> makers = {
        {"libtpool", [](int count) { return libtpool(count, INT_MAX); }},
        {"queue 1024", [](int count) { return libtpool(count, 1024); }},
        {"GLib", glib},
        {"libuv", libuv},
        {"APR", apr},
        {"oneTBB", onetbb},
        {"mutex and list", mutex_and_list},
        {"thread per task", thread_per_task},
    };
    auto found = makers.find(name);
    if (found == makers.end())
        die("there is no pool named " + name);
    return found->second(threads);
}
