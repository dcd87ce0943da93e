/* The cases that change what a translation has read. */
#pragma once

/* Returns the number of checks that fail. The folder has the builds of reloaded.c. */
int CheckUpdates(const char *folder);
