// Makes the GENERIC functions that follow into NAME_$T. See base/portable/functions.h.

#undef Lane
#undef TYPED
#undef REAL
#define Lane $T
#define TYPED(name) name##_$T
#define REAL(x) LITERAL_$T(x)
