/* Used by <ceedgen.h> and <ceedgenpointwise.h>; do not include it.

   A file that includes both holds compiled copies of its pointwise functions, and these may call the mathematical
   library. Its link line need not name that library, which PETSc loads in any case, so the references are weak. */
#if defined(CEEDGEN_HAS_OPERATORS) && defined(CEEDGEN_HAS_HOST_FUNCTIONS) && !defined(CEEDGEN_WEAK)
#define CEEDGEN_WEAK(names) __asm__(".irp name," names "\n.weak \\name, \\name\\()f, \\name\\()l\n.endr");

CEEDGEN_WEAK("sin,cos,tan,sincos,asin,acos,atan,atan2,sinh,cosh,tanh,asinh,acosh,atanh,erf,erfc,lgamma,tgamma")
CEEDGEN_WEAK("exp,exp2,expm1,log,log2,log10,log1p,logb,ilogb,pow,sqrt,cbrt,hypot,fabs,fdim,fma,fmax,fmin,nan")
CEEDGEN_WEAK("ceil,floor,trunc,round,lround,llround,rint,lrint,llrint,nearbyint,fmod,remainder,remquo,nextafter")
CEEDGEN_WEAK("cabs,carg,cexp,clog,cpow,csqrt,csin,ccos,ctan,csinh,ccosh,ctanh")
#if defined(__USE_MISC) /* else these names are the program's to use */
CEEDGEN_WEAK("j0,j1,jn,y0,y1,yn,exp10")
#endif
#endif
