typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef float f32;
typedef double f64;

// Halves have no arithmetic, so each is held as its bits.
typedef u16 f16;
typedef u16 bf16;

#define HELPER static __device__ __forceinline__

#ifdef __CUDA_ARCH__
// PTX defines a volatile access as a relaxed atomic one, at the system's scope.
template <class T> HELPER T load_relaxed(const T* at) { return *(const volatile T*)at; }
template <class T> HELPER void store_relaxed(T* at, T value) { *(volatile T*)at = value; }
#endif

template <class To, class From> HELPER To bitcast(From from) {
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

// An array as scalars of one type. No byte is ever accessed as two types.
template <class T> HELPER T* as(const void* array) { return (T*)array; }

// Rust's cast from a float to an integer.
template <class To, class From> HELPER To saturate(From x, To least, To greatest) {
    return x != x ? To(0) : x <= From(least) ? least : x >= From(greatest) ? greatest : To(x);
}
