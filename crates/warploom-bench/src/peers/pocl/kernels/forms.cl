// What lets one source be the textbook's kernel or a tuned one. trial.rs defines the switches.

#if LEAN
typedef size_t index_t;
#define RESTRICT restrict
#else
typedef int index_t;
#define RESTRICT
#endif

// A guard can go only if whole groups cover the work exactly.
#if GUARDED
#define IN_RANGE(condition) (condition)
#else
#define IN_RANGE(condition) true
#endif

#if UNROLLED
#define UNROLL _Pragma("unroll")
#define UNROLL_BY_4 _Pragma("unroll 4")
#else
#define UNROLL
#define UNROLL_BY_4
#endif

