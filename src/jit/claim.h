/* How a user's processes on one node agree on who compiles a kernel. A claim is only advice, and ends with its process.
   Between opening and closing, any thread may make one. */
#pragma once

#include <stdbool.h>

void ClaimsOpen(void);
void ClaimsClose(void);

/* False only if another process has claimed this entry of the cache in that folder. It never waits. */
bool Claim(const char folder[], const char key[]);
void Disclaim(const char folder[], const char key[]);
