// shuffle and shuffle2, from m components of one type T to n.

#include "overload.h"

#define PICK(i, m) x[mask[i] % m]
#define PICK_2(i, m) mask[i] & m ? y[mask[i] % m] : x[mask[i] % m]

#define SHUFFLE(m, n, T)                                                                           \
    BUILTIN T##n shuffle(T##m x, CAT(UNSIGNED(T), n) mask) {                                       \
        return (T##n)(COMPONENTS(n, PICK, m));                                                     \
    }                                                                                              \
    BUILTIN T##n shuffle2(T##m x, T##m y, CAT(UNSIGNED(T), n) mask) {                              \
        return (T##n)(COMPONENTS(n, PICK_2, m));                                                   \
    }
#define SHUFFLE_TO(n, T) SHUFFLE(2, n, T) SHUFFLE(4, n, T) SHUFFLE(8, n, T) SHUFFLE(16, n, T)
#define SHUFFLES(T) SHUFFLE_TO(2, T) SHUFFLE_TO(4, T) SHUFFLE_TO(8, T) SHUFFLE_TO(16, T)

SHUFFLES(T)
