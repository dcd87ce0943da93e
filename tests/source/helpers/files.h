/* The texts of ../text.c that an editor or a formatter would mend. */
#pragma once

#define HEAD(name) "CEEDGEN_FUNCTION(" name ")(void *context, int Q, const double *const *in, double *const *out)\n"
#define ODD_FOLDER "tree/a \"b\\ $c"

/* In the tree, each header gives a decimal digit of the result. */
static const struct {
  const char *path, *text;
} files[] = {
    {ODD_FOLDER "/deep/top.h",
     "\xef\xbb\xbf#include \"../../guarded.h\"\r\n"
     "#if 0\r\n"
     "it's not C\r\n"
     "#include \"absent.h\"\r\n"
     "#include \"../../late.h\"\r\n"
     "#include \"../../once.h\"\r\n"
     "#endif\r\n"
     "/*\r\n#include \"absent.h\"\r\n*/ // \\\r\n#include \"absent.h\"\r\n"
     "  #  include /* two spellings of one file */ \\\r\n \"../../once.h\"\r\n"
     "#include \"../deep/../../once.h\"\r\n"
     "#include \"../../late.h\"\r\n"
     "#include \"../../guarded.h\"\r\n"
     "#include <first.h>\r\n"
     "#include CHOSEN\r\n"
     "#if __has_include(\"../../ladder0.h\") && !__has_include(\"absent.h\")\r\n"
     "#include \"../../ladder0.h\"\r\n"
     "#endif\r\n" HEAD(
         "Digits") "{\r\n"
                   "  int repeats = 0;\r\n"
                   "#include \"../../again.h\"\r\n"
                   "#include \"../../again.h\"\r\n"
                   "  for (int i = 0; i < Q; i++)\r\n"
                   "    out[0][i] = in[0][i] * (nested + repeats + cyclic + once + late + first + second + "
                   "rung + NUM_LINES + 1e9 * __LINE__);\r\n"
                   "  return 0;\r\n"
                   "} // and no newline"},
    {"tree/guarded.h", "#ifndef GUARDED_H\n#define GUARDED_H\n#include \"cyclic.h\"\n#include \"nested.h\"\n#endif"},
    {"tree/cyclic.h", "#include \"guarded.h\"\n#if !defined(CYCLIC_H)\n#define CYCLIC_H 1\n#include \"cyclic.h\"\n"
                      "static const int cyclic = 300;\n#endif\n"},
    {"tree/nested.h", "static const int nested = 1;"},
    {"tree/again.h", "repeats += 10;\n"},
    {"tree/once.h", "#pragma once\n#include \"once.h\"\nstatic const int once = 4000;\n"},
    {"tree/late.h", "#ifndef LATE_H\n#define LATE_H\nstatic const int late = 50000;\n#endif\n"},
    {"first/first.h", "static const int first = 600000;\n"},
    {"second/first.h", "#error the function's own folders come first\n"},
    {"second/second.h", "static const int second = 7000000;\n"},
    {"typo/top.h", "#include <math.h>\n#include \"in ner.h\"\n" HEAD("Typo") "{ return Helper(); }\n"},
    {"typo/in ner.h", "#ifdef NEVER\n#include \"../tree/late.h\"\n#endif\n"
                      "CEEDGEN_HELPER int Helper(void)\n{\n  return misspelt;\n}\n"},
    {"bad/includer.h", "\n#include \"absent.h\"\n"},
    {"bad/itself.h", "#include \"itself.h\"\n"},
};

enum { DIGITS_LINE = 28, RUNGS = 40 };

/* As a C++ program might write it for libCEED, with the function's name pasted together. */
static const char libceedText[] =
    "#include <ceed.h>\n"
    "#include <ceed/types.h>\n"
    "#include \"ceed.h\"\n"
    "#include \"first/first.h\"\n"
    "#ifndef CEED_RUNNING_JIT_PASS\n#include <absent.h>\n#endif\n"
    "#ifndef __CUDACC__\n#define __global__\n#endif\n"
    "#define JOIN(a, b) a##b\n"
    "#define MAKE(name) CEED_QFUNCTION(name##Mass)\n"
    "#ifndef DIM\n#define DIM 3\n#endif\n"
    "struct Field { CeedInt8 small; CeedSize large; };\n"
    "CEED_QFUNCTION_HELPER CeedScalar Dot(CeedScalar x) { return sqrt(x * x); }\n"
    "CEED_QFUNCTION_HELPER CeedInt Dot3(void) { return CeedIntPow(DIM, 2) + CeedIntMin(1, 2) * CeedIntMax(10, 20); }\n"
    "MAKE(Apply)(void *ctx, const CeedInt Q, const CeedScalar *const *in, CeedScalar *const *out) {\n"
    "  CeedScalar(*v)[CEED_Q_VLA] = (CeedScalar(*)[CEED_Q_VLA])out[0];\n"
    "  const Field field = {1, 2};\n"
    "  const bool tiny = CEED_EPSILON < 1e-15;\n"
    "  CeedPragmaSIMD for (CeedInt i = 0; i < Q; i++) {\n"
    "    v[0][i] = Dot(in[0][i]) * JOIN(Dot, 3)();\n"
    "    v[1][i] = in[0][i] * (first + field.large + tiny);\n"
    "  }\n"
    "  return CEED_ERROR_SUCCESS;\n"
    "}";
