// The marks around a model's numbers, as generated source sees them. See kernels/numbers.h.
#ifndef CUSIM_KERNELS_MARKS_H
#define CUSIM_KERNELS_MARKS_H

#ifdef __CUDACC_RTC__
#define LIST_STORAGE static __device__ const
#define LOOK_UP(name, count, index) __ldg((name) + (int)cusim_nearest(index, count))
#define ARRAY_AT(type, address) ((const type *)__ldg(address))
#else
#define LIST_STORAGE static const __attribute__((unused))
#define LOOK_UP(name, count, index) (name)[cusim_nearest(index, count)]
#define ARRAY_AT(type, address) ((const type *)*(address))
#endif

#define NUMBER(literal) (literal)
#define NUMBERS(type, name, ...) LIST_STORAGE type name[] = {__VA_ARGS__};
// The values are those of Program.lookups[slot], which only lifting brings in.
#define LOOKUP(type, name, slot, count) LIST_STORAGE type name[count] = {0};

#endif
