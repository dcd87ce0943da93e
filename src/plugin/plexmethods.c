#include "plugin/plexmethods.h"

struct _DMOps plexMethods;
