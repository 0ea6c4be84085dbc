#include "kernels/cpu/cpu.h"

#include "base/clock.h"

#include <errno.h>
#include <sys/mman.h>

static void release(Scratch *scratch) {
    if (scratch->bytes)
        (void)munmap(scratch->bytes, scratch->capacity); // fails only on a bug
    scratch->bytes = NULL;
    scratch->capacity = 0;
}

Status cpu_reserve(Cpu *cpu, bool threaded, size_t bytes, Error *error) {
    for (int i = 0; i < (threaded ? cpu->machine.threads : 1); i++) {
        Scratch *scratch = &cpu->scratch[i];
        if (bytes <= scratch->capacity)
            continue;
        release(scratch);
        void *start = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (start == MAP_FAILED)
            return error_set(error, STATUS_MACHINE, "cannot allocate %zu MiB for a thread: %s",
                             (bytes >> 20) + 1, strerror(errno));
        (void)madvise(start, bytes, MADV_HUGEPAGE); // only advice
        scratch->bytes = start;
        scratch->capacity = bytes;
    }
    return STATUS_OK;
}

void cpu_release(Cpu *cpu) {
    for (int i = 0; i < cpu->machine.threads; i++)
        release(&cpu->scratch[i]);
}

// Tasks, with the time that the first thread spends in its own.
typedef struct {
    Task *task;
    void *context;
    int64_t count;
    double seconds;
} TimedTasks;

static void run_timed(void *context, int64_t number, int thread) {
    TimedTasks *timed = context;
    double start = thread ? 0 : clock_seconds();
    timed->task(timed->context, number, thread);
    if (thread)
        return;
    timed->seconds += clock_seconds() - start;
    timed->count++;
}

// Where jobs outnumber cores, a short launch can wait far longer for a thread to get a core than
// the thread saves. Once the team has lost more than it lately gained, it rests for a while.
static void run_team(Cpu *cpu, int64_t count, Task *task, void *context) {
    static const double most_saved = 0.02, rest_for_each_lost = 10, longest_rest = 0.5;
    TimedTasks timed = {task, context, 0, 0};
    double start = clock_seconds();
    cpu->team(cpu->machine.threads, count, run_timed, &timed);
    double end = clock_seconds();
    if (timed.count == 0)
        return;
    double alone = timed.seconds / (double)timed.count * (double)count;
    cpu->saved = fmin(cpu->saved + alone - (end - start), most_saved);
    if (cpu->saved < 0) {
        cpu->rests_until = end + fmin(-cpu->saved * rest_for_each_lost, longest_rest);
        cpu->saved = 0;
    }
}

void cpu_run(Cpu *cpu, double cycles, int64_t count, Task *task, void *context) {
    static const double outlasts_any_wait = 3e7;
    bool threaded = cycles > 0 && count > 1 && cpu->machine.threads > 1;
    if (threaded && cycles > outlasts_any_wait)
        cpu->team(cpu->machine.threads, count, task, context);
    else if (threaded && clock_seconds() >= cpu->rests_until)
        run_team(cpu, count, task, context);
    else
        for (int64_t number = 0; number < count; number++)
            task(context, number, 0);
}

Context cpu_context(const Cpu *cpu, const Launch *launch) {
    const Host *host = &cpu->host;
    return (Context){.step = launch->step,
                     .pass = launch->pass,
                     .clock = host->clock + launch->clock_row * host->setup.program->clock_count,
                     .scalars = host->scalars};
}

Folded cpu_fold(const Cpu *cpu, Type type, const void *cells, int count) {
    Folded folded;
    (type == TYPE_F32 ? cpu->fold_float : cpu->fold_double)(cells, count, &folded);
    return folded;
}

void cpu_add_folded(ReductionKind kind, const Folded *folded, Partial *partial) {
    if (kind == REDUCE_SUM) {
        partial_add(partial, folded->sum, folded->shrunk);
        return;
    }
    const double ends[] = {folded->least, folded->greatest};
    for (int i = 0; i < 2; i++) {
        uint64_t key = partial_key(ends[i], kind == REDUCE_MIN);
        partial->word[0] = key > partial->word[0] ? key : partial->word[0];
    }
}
