// Pipes. A pipe is a ring of packets after a header, which src/compiler/binary/src/pipe.rs writes.
//
// Readers and writers follow one protocol, each at their own end. A work-item takes packets from
// what its end has available, and their place from `reserved`. Whenever all the reservations of an
// end have been committed, their packets become available to the other. Nothing waits for another
// work-item, so no order of SIMD lanes can deadlock.
//
// Clang calls these functions with the size and alignment of a packet after the other arguments.

#include "group.h"

// The positions count packets, and wrap round.
typedef struct {
    atomic_int available;
    atomic_uint reserved, committed, handed_over;
} End;

typedef struct {
    uint packet_bytes, max_packets;
    // The ring has room for a power of two. This is one less.
    uint index_mask;
    End writers, readers;
} Header;

#define HEADER_BYTES 128

// A reservation has its first position in the low word, and its length in the high one.
#define NO_RESERVATION ULONG_MAX

#define RELAXED memory_order_relaxed
#define ORDERED memory_order_acq_rel

// Overloads could not tell the two kinds of pipe apart.
#define HEADER(verb, p) ((global Header *)__cruller_as_##verb##_pipe_data(p))

LATE_HELPER bool take(global atomic_int *available, uint count) {
    // One packet needs no loop. The count goes below zero only while there is really none.
    if (count == 1) {
        if (atomic_fetch_sub_explicit(available, 1, memory_order_acquire) > 0)
            return true;
        atomic_fetch_add_explicit(available, 1, RELAXED);
        return false;
    }
    int seen = atomic_load_explicit(available, RELAXED);
    while ((seen >= 0) & ((uint)seen >= count))
        if (atomic_compare_exchange_strong_explicit(available, &seen, seen - (int)count,
                                                    memory_order_acquire, RELAXED))
            return true;
    return false;
}

LATE_HELPER ulong reserve(global End *end, uint count) {
    if (!take(&end->available, count))
        return NO_RESERVATION;
    return upsample(count, atomic_fetch_add_explicit(&end->reserved, count, RELAXED));
}

LATE_HELPER void commit(global End *end, global End *other, ulong reservation) {
    if (reservation == NO_RESERVATION)
        return;
    uint count = reservation >> 32;
    uint done = atomic_fetch_add_explicit(&end->committed, count, ORDERED) + count;
    if (done != atomic_load_explicit(&end->reserved, RELAXED))
        return;
    uint before = atomic_load_explicit(&end->handed_over, RELAXED);
    while ((int)(done - before) > 0)
        if (atomic_compare_exchange_strong_explicit(&end->handed_over, &before, done, RELAXED,
                                                    RELAXED)) {
            atomic_fetch_add_explicit(&other->available, (int)(done - before), RELAXED);
            return;
        }
}

// Clang takes the alignment of a copy from the types of its pointers.
LATE_HELPER void copy(void *to, const void *from, uint size, uint align) {
    if (align >= sizeof(uint))
        __builtin_memcpy((uint *)to, (const uint *)from, size);
    else if (align == sizeof(ushort))
        __builtin_memcpy((ushort *)to, (const ushort *)from, size);
    else
        __builtin_memcpy(to, from, size);
}

// A type that is larger than the pipe's packets would reach past the ring.
HELPER bool has_packet(global Header *header, ulong reservation, uint index, uint size) {
    return (reservation != NO_RESERVATION) & (index < reservation >> 32) &
           (size <= header->packet_bytes);
}

HELPER global void *packet(global Header *header, ulong reservation, uint index, uint size) {
    ulong place = ((uint)reservation + index) & header->index_mask;
    return (global char *)header + HEADER_BYTES + place * size;
}

HELPER void read_packet(global void *packet, void *own, uint size, uint align) {
    copy(own, packet, size, align);
}

HELPER void write_packet(global void *packet, void *own, uint size, uint align) {
    copy(packet, own, size, align);
}

HELPER uint packets_in(global Header *header) {
    int count = atomic_load_explicit(&header->writers.reserved, RELAXED) -
                atomic_load_explicit(&header->readers.reserved, RELAXED);
    return clamp(count, 0, (int)header->max_packets);
}

#define RAW __cruller_as_reservation_bits
#define ID __cruller_as_reservation

// The first work-item of the group or sub-group acts for all.
#define TOGETHER(verb, Pipe, group, is_first)                                                      \
    reserve_id_t __##group##_reserve_##verb##_pipe(Pipe p, uint count, uint size, uint align) {    \
        ulong reservation = is_first ? RAW(__reserve_##verb##_pipe(p, count, size, align)) : 0;    \
        return ID(group##_broadcast(reservation, 0));                                              \
    }                                                                                              \
    void __##group##_commit_##verb##_pipe(Pipe p, reserve_id_t id, uint size, uint align) {        \
        group##_barrier(CLK_GLOBAL_MEM_FENCE);                                                     \
        if (is_first)                                                                              \
            __commit_##verb##_pipe(p, id, size, align);                                            \
    }

#define END(verb, suffix, Pipe, own_end, other_end)                                                \
    reserve_id_t __reserve_##verb##_pipe(Pipe p, uint count, uint size, uint align) {              \
        return ID(reserve(&HEADER(verb, p)->own_end, count));                                      \
    }                                                                                              \
    void __commit_##verb##_pipe(Pipe p, reserve_id_t id, uint size, uint align) {                  \
        commit(&HEADER(verb, p)->own_end, &HEADER(verb, p)->other_end, RAW(id));                   \
    }                                                                                              \
    int __##verb##_pipe_4(Pipe p, reserve_id_t id, uint index, void *own, uint size, uint align) { \
        if (!has_packet(HEADER(verb, p), RAW(id), index, size))                                    \
            return -1;                                                                             \
        verb##_packet(packet(HEADER(verb, p), RAW(id), index, size), own, size, align);            \
        return 0;                                                                                  \
    }                                                                                              \
    int __##verb##_pipe_2(Pipe p, void *own, uint size, uint align) {                              \
        if (size > HEADER(verb, p)->packet_bytes)                                                  \
            return -1;                                                                             \
        reserve_id_t id = __reserve_##verb##_pipe(p, 1, size, align);                              \
        int status = __##verb##_pipe_4(p, id, 0, own, size, align);                                \
        __commit_##verb##_pipe(p, id, size, align);                                                \
        return status;                                                                             \
    }                                                                                              \
    uint __get_pipe_num_packets_##suffix(Pipe p, uint size, uint align) {                          \
        return packets_in(HEADER(verb, p));                                                        \
    }                                                                                              \
    uint __get_pipe_max_packets_##suffix(Pipe p, uint size, uint align) {                          \
        return HEADER(verb, p)->max_packets;                                                       \
    }                                                                                              \
    TOGETHER(verb, Pipe, work_group, get_local_linear_id() == 0)                                   \
    TOGETHER(verb, Pipe, sub_group, LANE == 0)

END(read, ro, read_only pipe char, readers, writers)
END(write, wo, write_only pipe char, writers, readers)

BUILTIN bool is_valid_reserve_id(reserve_id_t id) { return RAW(id) != NO_RESERVATION; }
