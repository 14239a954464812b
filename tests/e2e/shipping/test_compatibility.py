"""What was built or written for 0.2.0 works with this version.

The examples' tests open their stored data, and test_loading.py loads a module's shorter structs.
"""

import re

from harness import BUILD, run_tpoold

# As 0.2.0 declared them, with any pointer for a function's.
STRUCTS = {
    "tpoold_route_t": """const char *method; const char *path; void *handler; unsigned flags;
        const char *summary; uint64_t max_body; unsigned max_running; unsigned max_waiting;""",
    "tpoold_module_t": """unsigned abi; size_t size; size_t route_size; void *routes; void *start;
        void *stop; void *thread_start; void *thread_stop; void *before; void *tcp_length;
        void *tcp_handler; void *tcp_refusal;""",
    "tpoold_part_t": """const char *name; const char *filename; const char *type; void *data;
        size_t size; bool is_first; bool is_last;""",
    "tpool_options_t": """size_t size; int threads; int queue; int when_full; int min_threads;
        int64_t idle_ms; size_t stack_size; const char *name; void *thread_start; void *thread_stop;
        void *drop; void *context; size_t no_spin; void *thread_failed; void *stay_awake;""",
    "tpool_task_t": "void *routine; void *arg;",
    "tpool_stats_t": """size_t threads; size_t running; size_t waiting; size_t blocked;
        size_t max_threads; size_t queue; uint64_t accepted; uint64_t completed; uint64_t rejected;
        uint64_t taken_back; uint64_t threads_started; uint64_t threads_retired;
        uint64_t start_failures; uint64_t reserved[8];""",
    "log_field_t": "const char *name; const char *text; size_t size; long long number;",
}
# Their callers allocate them, and pass no size.
MAY_NOT_GROW = "tpool_task_t", "tpool_stats_t", "log_field_t"

CONSTANTS = """
    TPOOLD_ABI==2 TPOOLD_PREFIX==1 TPOOLD_QUICK==2 TPOOLD_SANDBOX==4 TPOOLD_STREAM_BODY==8
    TPOOLD_WEBSOCKET==16 TPOOLD_UNLIMITED==UINT64_MAX TPOOLD_REFUSAL_BYTES>=256 TPOOLD_DEBUG==0
    TPOOLD_INFO==1 TPOOLD_WARN==2 TPOOLD_ERROR==3 TPOOLD_TLS_VERSION==0 TPOOLD_TLS_CIPHER==1
    TPOOLD_TLS_SERVER_NAME==2 TPOOLD_TLS_CLIENT_SUBJECT==3 TPOOLD_NO_MESSAGE==0 TPOOLD_TEXT==1
    TPOOLD_BINARY==2 TPOOLD_SECOND==1000000000 TPOOL_BLOCK==0 TPOOL_REJECT==1 TPOOL_FOREVER==-1
    TPOOL_LOG_DEBUG==0 TPOOL_LOG_INFO==1 TPOOL_LOG_WARN==2 TPOOL_LOG_ERROR==3 TPOOL_LOG_FATAL==4
    TPOOL_LOG_TRUNCATE==1 TPOOL_LOG_JSON==2 TPOOL_LOG_SYSLOG==4 TPOOL_LOG_NO_WAIT==8""".split()

FUNCTIONS = {
    "tpoold_": """accept_websocket add_header add_trailer alloc arg body body_text cancelled charge
        close close_websocket continue cookie counter counter_add data draining error fail file_type
        form gauge gauge_add gauge_set header log main message_type method next_header next_part
        notify open_beneath param path peer peer_port print printf query read sandbox send_file
        send_message server set_cookie set_data set_header set_length set_ready set_status setting
        subpath thread_state tls trailer wait write""",
    "tpool_": """add_batch add_work create destroy group_add group_cancel group_free group_new
        group_wait init resize shutdown spread stats take_back take_back_if timed_add try_add
        try_add_batch try_add_brief wait withdraw""",
    "log_": """close descriptor dropped enabled flush open record reopen rescue set_level spool_free
        spool_new start_writer start_writer_in vprintf""",
    "": "lprintf",
}

SETTINGS = """
    http=:8080 echo=:7007 udp-echo=:7007 admin=127.0.0.1:8081 http2=on proxy-protocol=off
    ports-file=ports.json threads=32 queue=1024 when-full=reject min-threads=1 thread-idle=1m
    queue-timeout=0 queue-target=auto handler-timeout=0 max-connections=100 max-streams=128
    max-header=64k max-body=64M max-buffered=512M header-timeout=10s io-timeout=30s idle-timeout=75s
    echo-idle-timeout=10m workers=1 no-master=off start-timeout=1m drain-delay=0 drain-timeout=30s
    daemon=off pidfile=tpoold.pid log-file=tpoold.log log-level=info log-format=text access-log=off
    log-header=X-Id control=off record=0 ready=on handler=builtin fallback=/anything prefix=/test
    cors-origin=https://a.example redirect-allow=a.example max-delay=20s name=web""".split()


def test_structs_and_constants_keep_their_values(shell):
    source = [f"#include <{name}.h>" for name in ("tpoold", "tpool", "log")]
    facts = [*CONSTANTS, *(f"sizeof({name}) == sizeof(struct old_{name})" for name in MAY_NOT_GROW)]
    for name, fields in STRUCTS.items():
        source.append(f"struct old_{name} {{ {fields} }};")
        for field in re.findall(r"(\w+);", fields):
            old = f"struct old_{name}"
            facts += [f"offsetof({name}, {field}) == offsetof({old}, {field})",
                      f"sizeof((({name} *)0)->{field}) == sizeof((({old} *)0)->{field})"]
    source += [f'_Static_assert({fact}, "{fact}");' for fact in facts]
    shell("cc -fsyntax-only $(pkg-config --cflags tpoold) -xc -", "\n".join(source))


def test_every_function_is_still_exported(shell):
    [library] = (BUILD / "stage").rglob("libtpool.so.0")
    exported = shell(f"nm -Dj --defined-only '{BUILD}/tpoold' '{library}'").split()
    older = {f"{prefix}{name}" for prefix, names in FUNCTIONS.items() for name in names.split()}
    assert older - set(exported) == set()


def test_a_config_file_keeps_its_meaning(tmp_path):
    lines = [setting.replace("=", " = ") for setting in SETTINGS]
    (tmp_path / "tpoold.conf").write_text("\n".join(lines))
    printed = run_tpoold("--check", "-c", "tpoold.conf", cwd=tmp_path).stdout
    assert set(lines) - set(re.findall(r"^(\S+ = \S+)", printed, re.M)) == set()
