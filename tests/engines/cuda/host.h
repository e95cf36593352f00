// Enough of CUDA for the engine's kernels to run on the host, one thread after another, with every access checked.
#include <cmath>
#include <cstdint>
#include <cstring>
#include <utility>

#define __global__
#define __device__
#define __noinline__

struct Dimension { unsigned x; };
static thread_local Dimension threadIdx, blockIdx, blockDim, gridDim;
static thread_local long long faults;

struct Half { _Float16 value; };
inline float widen(Half h) { return h.value; }
inline Half narrow(float f) { return {(_Float16)f}; }

// What the launcher passes for an array: its first cell, the memory that it owns, and the size of a cell.
template <class T> struct Buffer {
  T* start;
  char *low, *high;
  long long item_size;

  char* checked(long long at, size_t bytes) const {
    alignas(64) static thread_local char nowhere[64];
    char* address = (char*)(start + at);
    if (address >= low && address + bytes <= high && (uintptr_t)address % bytes == 0 && item_size == sizeof(T)) return address;
    faults++;
    return nowhere;
  }

  T& operator[](long long at) const { return *(T*)checked(at, sizeof(T)); }
};

template <class Pack, class T> Pack load_pack(Buffer<const T> from, long long at) { return *(Pack*)from.checked(at, sizeof(Pack)); }
template <class Pack, class T> void store_pack(Buffer<T> to, long long at, Pack pack) { *(Pack*)to.checked(at, sizeof(Pack)) = pack; }
template <class T> void atomicAdd(T* to, T amount) { *to += amount; }
template <class T> void atomicMax(T* to, T value) { *to = *to > value ? *to : value; }

// Returns the number of bad accesses, or −1 for the wrong arguments. Threads run last first, to expose any that
// rely on their order.
template <class... Parameters, size_t... I>
long long run(void (*kernel)(Parameters...), void** arguments, size_t* sizes, size_t count, unsigned blocks, unsigned threads,
              std::index_sequence<I...>) {
  if (count != sizeof...(I) || ((sizes[I] != sizeof(Parameters)) || ...)) return -1;
  faults = 0, gridDim.x = blocks, blockDim.x = threads;
  for (blockIdx.x = blocks; blockIdx.x--;)
    for (threadIdx.x = threads; threadIdx.x--;) kernel(*(Parameters*)arguments[I]...);
  return faults;
}

template <class... Parameters> auto indices_of(void (*)(Parameters...)) { return std::index_sequence_for<Parameters...>(); }

#define ENTRY(name) \
  extern "C" long long run_##name(void** arguments, size_t* sizes, size_t count, unsigned blocks, unsigned threads) { \
    return run(name, arguments, sizes, count, blocks, threads, indices_of(name)); \
  }
