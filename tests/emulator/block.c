// Runs the threads of a block as coroutines. Each warp runs as far as it can before the next, and
// the order of warps and lanes keeps changing, so that a missing barrier changes the result.
#include "tests/emulator/emulator.h"

#include <stdint.h>
#include <sys/mman.h>

// Stacks are staggered across the sets of the cache.
enum { MOST_THREADS = 1024, STACK_BYTES = (1 << 20) + 320, SAVED_REGISTERS = 6 };

typedef enum { READY, AT_WARP, AT_BLOCK, EXITED } State;

typedef struct {
    void *stack;
    State state;
    Triple index;
    unsigned mask, present;
    unsigned long long offer;
} Thread;

static struct {
    const EmulatedKernel *kernel;
    Machine *machine;
    const void *argument;
    Thread threads[MOST_THREADS], *running;
    void *scheduler;
    char *stacks;
    unsigned long long offers[WARP_LANES];
    int votes, last_votes;
    unsigned turn;
} block;

// Saves the registers that a call must keep, and goes on where `next` left off.
__attribute__((visibility("hidden"))) void block_switch(void **saved, void *next);
__asm__(".text\n.globl block_switch\n.hidden block_switch\nblock_switch:\n"
        "push %rbp\npush %rbx\npush %r12\npush %r13\npush %r14\npush %r15\n"
        "mov %rsp, (%rdi)\nmov %rsi, %rsp\n"
        "pop %r15\npop %r14\npop %r13\npop %r12\npop %rbx\npop %rbp\npop %rcx\njmp *%rcx\n");

static void pause_thread(State state) {
    block.running->state = state;
    block_switch(&block.running->stack, block.scheduler);
}

static const unsigned long long *meet_warp(unsigned mask, unsigned long long offer,
                                           unsigned *present) {
    if (!(mask >> block.machine->lane & 1))
        emulator_fail("lane %d is not in its own mask, %#x", block.machine->lane, mask);
    block.running->mask = mask;
    block.running->offer = offer;
    pause_thread(AT_WARP);
    *present = block.running->present;
    return block.offers;
}

static int meet_block(int vote) {
    block.votes += vote;
    pause_thread(AT_BLOCK);
    return block.last_votes;
}

static void thread_main(void) {
    block.kernel->run(block.machine, block.argument);
    pause_thread(EXITED);
}

// Frees one group of lanes whose members have all arrived or exited.
static bool release_lanes(Thread *lanes, int count) {
    for (int first = 0; first < count; first++) {
        if (lanes[first].state != AT_WARP)
            continue;
        unsigned mask = lanes[first].mask, present = 0,
                 gone = count < WARP_LANES ? ~0U << count : 0;
        for (int lane = 0; lane < count; lane++) {
            present |= (unsigned)(lanes[lane].state == AT_WARP && lanes[lane].mask == mask) << lane;
            gone |= (unsigned)(lanes[lane].state == EXITED) << lane;
        }
        if (mask & ~present & ~gone)
            continue;
        for (int lane = 0; lane < WARP_LANES; lane++) {
            block.offers[lane] = present >> lane & 1 ? lanes[lane].offer : ~0ULL;
            if (present >> lane & 1) {
                lanes[lane].state = READY;
                lanes[lane].present = present;
            }
        }
        return true;
    }
    return false;
}

static void run_warp(Thread *lanes, int count, bool backward) {
    do {
        for (int i = 0; i < count; i++) {
            int lane = backward ? count - 1 - i : i;
            if (lanes[lane].state != READY)
                continue;
            block.running = &lanes[lane];
            block.machine->thread = lanes[lane].index;
            block.machine->lane = lane;
            block_switch(&block.scheduler, lanes[lane].stack);
        }
    } while (release_lanes(lanes, count));
}

// Frees the threads at the block's barrier, if there are any.
static bool release_block(int count) {
    bool released = false;
    for (Thread *thread = block.threads; thread < block.threads + count; thread++) {
        if (thread->state == AT_WARP)
            emulator_fail("thread %d waits for lanes that wait elsewhere",
                          (int)(thread - block.threads));
        if (thread->state == AT_BLOCK) {
            thread->state = READY;
            released = true;
        }
    }
    block.last_votes = block.votes;
    block.votes = 0;
    return released;
}

static int start_threads(Triple size) {
    if (!block.stacks)
        block.stacks = mmap(NULL, (size_t)MOST_THREADS * STACK_BYTES, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (block.stacks == MAP_FAILED)
        emulator_fail("no memory for the threads' stacks");
    int count = 0;
    for (unsigned z = 0; z < size.z; z++)
        for (unsigned y = 0; y < size.y; y++)
            for (unsigned x = 0; x < size.x; x++, count++) {
                uintptr_t *top = (uintptr_t *)(block.stacks + (size_t)(count + 1) * STACK_BYTES);
                top[-2] = (uintptr_t)thread_main;
                block.threads[count] = (Thread){top - 2 - SAVED_REGISTERS, .index = {x, y, z}};
            }
    return count;
}

void block_run(const EmulatedKernel *kernel, Machine *machine, const void *argument) {
    block.kernel = kernel;
    block.machine = machine;
    block.argument = argument;
    machine->meet_warp = meet_warp;
    machine->meet_block = meet_block;
    int count = start_threads(machine->block_size), warps = (count + WARP_LANES - 1) / WARP_LANES;
    do {
        block.turn = block.turn * 1664525 + 1013904223;
        for (int i = 0; i < warps; i++) {
            int order = (i + (int)(block.turn >> 16)) % warps;
            int first = WARP_LANES * (block.turn >> 15 & 1 ? warps - 1 - order : order);
            run_warp(block.threads + first, count - first < WARP_LANES ? count - first : WARP_LANES,
                     block.turn >> 14 & 1);
        }
    } while (release_block(count));
}
