/* Steps of a schedule, made again as nodes. Only this folder includes it. */
#pragma once

#include "graph/schedule.h"

typedef struct {
  Graph           *to;
  const GraphNode *inputs;
  bool             renumbers; /* tables get keys in the order in which they are met */
  GraphSchedule    schedule;
  GraphNode       *copies; /* for each step; at a loop's start, the new loop's number */
} GraphCopier;

/* A loop's start makes its variables, and its end leaves its results in their places. */
void CopyStep(const GraphCopier *copier, int place);
