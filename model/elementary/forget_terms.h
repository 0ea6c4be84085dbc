// Ends one set of elementary functions, so that the next can define the terms anew.
#undef BY_TYPE
#undef ON_VECTORS
#undef Real
#undef Bits
#undef Truth
#undef NAME
#undef ALL
#undef BITS_OF
#undef FROM_BITS
#undef PICK
#undef ANY
#undef FMA
#undef ABS
#undef SQRT
#undef RINT
#undef AT_MOST
#undef AT_LEAST
