/* An f64 allreduce on two threads with no library and no checks: what the hardware allows.
 *
 * A payload that fits travels in the cache line of its flag. Otherwise, in the form "direct", each
 * rank reduces half of both inputs into both outputs; in the form "ring" it sees only shared slots,
 * as a process would. */

#include <stdatomic.h>

enum { INLINE = 7, SLOT = 2048, SLOTS = 8 };

struct line { _Alignas(128) atomic_size_t turn; double payload[INLINE]; };

static struct rank {
    struct line lines[2], filled;
    _Alignas(128) double slots[SLOTS][SLOT];
    _Alignas(128) struct task task;
    _Alignas(128) size_t turn, chunks;
    int through_ring;
} ranks[2];

static struct rank *other(struct rank *me) { return &ranks[me == ranks]; }

static void await(struct line *line, size_t turn) {
    while (atomic_load_explicit(&line->turn, memory_order_acquire) < turn) {}
}

/* Two lines alternate, so that a payload is never overwritten before it is read. */
static const double *swap(struct rank *me, const double *payload, int count) {
    size_t turn = ++me->turn;
    struct line *mine = &me->lines[turn % 2], *theirs = &other(me)->lines[turn % 2];
    for (int i = 0; i < count; i++) mine->payload[i] = payload[i];
    atomic_store_explicit(&mine->turn, turn, memory_order_release);
    await(theirs, turn);
    return theirs->payload;
}

static void meet(void *me) { swap(me, NULL, 0); }

static void add(double *restrict out, const double *a, const double *b, int count) {
    for (int i = 0; i < count; i++) out[i] = a[i] + b[i];
}

static void direct(struct rank *me) {
    int n = me->task.count, middle = n / 16 * 8;
    int from = me == ranks ? 0 : middle, to = me == ranks ? middle : n;
    const double *a = ranks[0].task.input, *b = ranks[1].task.input;
    double *x = ranks[0].task.output, *y = ranks[1].task.output;
    meet(me);
#pragma GCC ivdep
    for (int i = from; i < to; i++) x[i] = y[i] = a[i] + b[i];
    meet(me);
}

/* A rank is at most one chunk ahead of the other, so a slot is free when its turn comes again. */
static void ring(struct rank *me) {
    const double *in = me->task.input;
    double *out = me->task.output;
    for (int at = 0, n = me->task.count; at < n; at += SLOT) {
        int count = n - at < SLOT ? n - at : SLOT;
        size_t chunk = ++me->chunks;
        memcpy(me->slots[chunk % SLOTS], in + at, count * sizeof *in);
        atomic_store_explicit(&me->filled.turn, chunk, memory_order_release);
        await(&other(me)->filled, chunk);
        add(out + at, in + at, other(me)->slots[chunk % SLOTS], count);
    }
}

static int repeat(void *state, size_t calls) {
    struct rank *me = state;
    int n = me->task.count;
    while (calls--) {
        if (n <= INLINE) add(me->task.output, me->task.input, swap(me, me->task.input, n), n);
        else if (me->through_ring) ring(me);
        else direct(me);
    }
    return 0;
}

static void *open_case(struct task *task) {
    if (!is(task->operation, "allreduce") || !is(task->element, "f64")) return NULL;
    struct rank *me = &ranks[task->rank];
    me->task = *task;
    me->through_ring = is(task->form, "ring");
    return me;
}

static void start(int *rank, int *size) {}
static void stop(void) {}

const struct peer reducible_peer = {start, stop, open_case, repeat, meet, meet};
